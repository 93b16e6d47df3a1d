// What triggers class initialisation, its order, recursion, failure, and races between threads.
// options: -Xbatch
import java.util.concurrent.CountDownLatch;

public class Initialization {
    static int log(String event) { System.out.println(event); return 1; }

    interface Plain { int X = log("Plain"); }
    interface WithDefault { int X = log("WithDefault"); default void method() {} }
    interface Below extends WithDefault { int Y = log("Below"); }
    static class Parent { static int inherited = log("Parent"); }
    static class Child extends Parent implements Plain, Below {
        static final int CONSTANT = 5;
        static { log("Child"); }
    }
    static class ByName { static { log("ByName"); } }
    static class Late { static int value = log("Late") + 41; }

    static class First { static int value = Second.value + 1; }
    static class Second { static int value = First.value + 10; }

    /** Its methods get hot while it is still being initialised. */
    static class Busy {
        static final long TOTAL;
        static long peek() { return TOTAL; }
        static {
            long sum = 0;
            for (int i = 0; i < 200_000; i++) sum += peek() + i;
            TOTAL = sum;
        }
    }

    static class Broken { static int value = 1 / (log("Broken") - 1); }
    static class BelowBroken extends Broken { static { log("BelowBroken"); } }
    static class Fatal { static { if (true) throw new AssertionError("as it is"); } }

    static final CountDownLatch STARTED = new CountDownLatch(1);
    static class Slow {
        static int value;
        static int read() { return value; }
        static {
            for (int i = 0; i < Check.HOT; i++) readSlow();
            STARTED.countDown();
            try { Thread.sleep(100); } catch (InterruptedException e) { throw new AssertionError(e); }
            value = 7;
        }
    }
    static int readSlow() { return Slow.read(); }

    public static void main(String[] arguments) throws Throwable {
        Object object = "text";
        Check.show("no trigger", Child.CONSTANT, new Child[1].length, Child.class, object instanceof Child);
        Check.show("declaring class only", Child.inherited);
        new Child();
        Check.show("interface", Below.Y);
        Check.show("loaded", Class.forName("Initialization$ByName", false, Initialization.class.getClassLoader()));
        Class.forName("Initialization$ByName");
        Check.show("cycle", First.value, Second.value);
        Check.show("busy", Busy.peek());
        Check.hot("late", 200_000, i -> i < 199_990 ? i : log("before") + Late.value);

        Check.fails("first use", () -> Broken.value++);
        Check.attempt("second use", () -> Broken.value);
        Check.attempt("subclass", BelowBroken::new);
        Check.attempt("error", Fatal::new);
        Check.attempt("after error", Fatal::new);

        Thread initialiser = Await.start(Initialization::readSlow);
        STARTED.await();
        Check.show("waited for another thread", readSlow());
        initialiser.join();
    }
}
