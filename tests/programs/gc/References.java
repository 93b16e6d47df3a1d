// Weak, soft and phantom references, queues, finalizers and cleaners.
import java.lang.ref.*;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicInteger;

public class References {
    static final AtomicInteger FINALIZED = new AtomicInteger(), CLEANED = new AtomicInteger();
    static volatile Phoenix risen;

    static class Phoenix {
        final int[] contents = {7};

        @Override @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            risen = this;
            FINALIZED.incrementAndGet();
        }
    }

    static Reference<?>[] watchPhoenix(ReferenceQueue<Object> queue) {
        Phoenix phoenix = new Phoenix();
        return new Reference<?>[] {new WeakReference<>(phoenix), new PhantomReference<>(phoenix, queue)};
    }

    /** Lazy sequences count on this: the caller does not hold what it has passed. */
    static void dropArgument(Object argument) throws Throwable {
        Reference<Object> watched = new WeakReference<>(argument);
        argument = null;
        Check.show("argument", Await.collected(() -> watched.refersTo(null)));
    }

    public static void main(String[] arguments) throws Throwable {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Object strong = new Object();
        Reference<Object> kept = new WeakReference<>(strong, queue), lost = new WeakReference<>(new Object(), queue);
        Reference<Object> soft = new SoftReference<>(strong), cleared = new WeakReference<>(new Object(), queue);
        cleared.clear();
        Check.show("weak", Await.collected(() -> lost.refersTo(null)), queue.remove() == lost, queue.poll(),
            kept.get() == strong, soft.get() == strong, kept.refersTo(strong));

        dropArgument(new Object());

        Reference<?>[] watchers = watchPhoenix(queue);
        Check.show("finalized", Await.collected(() -> FINALIZED.get() == 1), risen.contents, watchers[0].get(),
            watchers[1].refersTo(null), watchers[1].get());
        risen = null;
        Check.show("phantom", Await.collected(() -> watchers[1].refersTo(null)), queue.remove() == watchers[1],
            FINALIZED);

        Cleaner cleaner = Cleaner.create();
        WeakHashMap<Object, Integer> map = new WeakHashMap<>();
        map.put(strong, -1);
        for (int i = 0; i < 2000; i++) {
            cleaner.register(new int[i & 7], CLEANED::incrementAndGet);
            map.put(new Object(), i);
        }
        Check.show("cleaned", Await.collected(() -> CLEANED.get() == 2000 && map.size() == 1), map.get(strong));

        // A hot loop must read the referent again each time.
        Reference<Object> watched = new WeakReference<>(risen = new Phoenix());
        Thread poller = Await.start(() -> { while (!watched.refersTo(null)) {} });
        Thread.sleep(50);
        risen = null;
        Check.show("noticed", Await.collected(() -> !poller.isAlive()));
        Reference.reachabilityFence(strong);
    }
}
