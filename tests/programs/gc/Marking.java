// What is found dead beside a running program, and what must not be while the program moves references about.
// options: -XX:+ExplicitGCInvokesConcurrent -XX:SoftRefLRUPolicyMSPerMB=0 -XX:MaxDirectMemorySize=4m
import java.lang.ref.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.atomic.AtomicReference;

public class Marking {
    static final class Box {
        Object content;
    }

    static volatile boolean isDone;
    static Object global;

    /** Each object is in one place at a time, and changes places in every way that there is. */
    static void juggle(Object[] row, Box box, AtomicReference<Object> atomic) {
        Object held = row[0];
        System.arraycopy(row, 1, row, 0, row.length - 1);
        row[row.length - 1] = box.content;
        box.content = global;
        global = atomic.getAndSet(held);
    }

    /** Once one weak reference to an object is cleared, all are, however many there may be. */
    static boolean clearsAtOnce() throws InterruptedException {
        Object[] held = {new Object()};
        Reference<?>[] references = new Reference<?>[10_000];
        Arrays.setAll(references, i -> new WeakReference<>(held[0]));
        System.gc();
        held[0] = null;
        Thread collector = Await.start(() -> Await.collected(() -> references[0].refersTo(null)));
        while (!references[0].refersTo(null) && !references[references.length - 1].refersTo(null)) Thread.yield();
        boolean areCleared = Arrays.stream(references).allMatch(reference -> reference.get() == null);
        collector.join();
        return areCleared;
    }

    public static void main(String[] arguments) throws Throwable {
        Object[] row = new Object[200];
        Arrays.setAll(row, i -> new int[] {i});
        Box box = new Box();
        box.content = new int[] {200};
        global = new int[] {201};
        var atomic = new AtomicReference<Object>(new int[] {202});
        List<Reference<Object>> watchers = Arrays.stream(row).<Reference<Object>>map(WeakReference::new).toList();
        Thread juggler = Await.start(() -> { while (!isDone) juggle(row, box, atomic); });

        Reference<Object> weak = new WeakReference<>(new Object()), soft = new SoftReference<>(new Object());
        Reference<Object> interned = new WeakReference<>(("dead" + arguments.length).intern());
        Check.show("cleared", Await.collected(() -> weak.refersTo(null) && soft.refersTo(null) && interned.refersTo(null)));
        Check.show("at once", clearsAtOnce());
        for (int i = 0; i < 12; i++) ByteBuffer.allocateDirect(1 << 20);
        isDone = true;
        juggler.join();

        int sum = 0;
        for (Object object : List.of(box.content, global, atomic.get())) sum += ((int[]) object)[0];
        for (Object object : row) sum += ((int[]) object)[0];
        Check.show("kept", sum, watchers.stream().filter(watcher -> watcher.refersTo(null)).count());
        Reference.reachabilityFence(new Object[] {row, box, atomic});
    }
}
