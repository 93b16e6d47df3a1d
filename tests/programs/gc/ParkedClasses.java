// The frames of a parked virtual thread keep their classes and their code, interpreted, compiled or invalidated.
// options: -Xbatch
// release: 21
import java.lang.invoke.MethodHandles;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.concurrent.Semaphore;
import java.util.function.IntUnaryOperator;

public class ParkedClasses {
    static final Semaphore OPEN = new Semaphore(Integer.MAX_VALUE);
    static volatile Semaphore permits = OPEN;

    static class Gate {
        int pass(int value) {
            permits.acquireUninterruptibly();
            return value;
        }
    }

    static class OtherGate extends Gate {
        int pass(int value) {
            return -value;
        }
    }

    static Gate gate = new Gate();

    static class Task implements IntUnaryOperator {
        static final int[] BONUS = {7};

        /** Only its frame refers to the class. */
        static int descend(int value, int depth) {
            return (depth == 0 ? gate.pass(value) : descend(value, depth - 1)) + BONUS[0];
        }

        public int applyAsInt(int value) {
            return descend(value, value == 1000 ? 60 : 1);
        }
    }

    static IntUnaryOperator task;

    static Reference<Class<?>> define(int calls) throws Exception {
        Class<?> type = MethodHandles.lookup().defineHiddenClass(BytesLoader.bytesOf("ParkedClasses$Task"), true).lookupClass();
        task = (IntUnaryOperator) type.getDeclaredConstructor().newInstance();
        for (int i = 0; i < calls; i++) task.applyAsInt(i);
        return new WeakReference<>(type);
    }

    static IntUnaryOperator takeTask() {
        IntUnaryOperator taken = task;
        task = null;
        return taken;
    }

    public static void main(String[] args) throws Exception {
        for (int calls : new int[] {0, Check.HOT}) {
            Reference<Class<?>> watched = define(calls);
            Semaphore closed = permits = new Semaphore(0);
            Thread thread = Thread.startVirtualThread(() -> System.out.println("result " + takeTask().applyAsInt(1000)));
            Await.state(thread, Thread.State.WAITING);
            permits = OPEN;
            if (calls != 0) System.out.println(Class.forName("ParkedClasses$OtherGate").getName());
            for (int i = 0; i < 3; i++) {
                System.gc();
                // Whatever has been freed is used again.
                define(Check.HOT / 10);
            }
            task = null;
            System.out.println("survives " + (watched.get() != null));
            closed.release();
            thread.join();
            System.out.println("unloaded " + Await.collected(() -> watched.get() == null));
        }
    }
}
