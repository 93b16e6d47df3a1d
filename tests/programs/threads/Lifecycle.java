// Starting, joining and interrupting threads; uncaught exceptions; what the VM waits for before it exits.
import java.util.concurrent.locks.LockSupport;

public class Lifecycle {
    static volatile boolean stop;

    static void interrupt(String label, Thread.State state, Check.Action blocking) throws InterruptedException {
        Thread thread = Await.start(() -> {
            Check.fails(label, blocking);
            Check.show("  flag", Thread.interrupted(), Thread.interrupted());
        });
        Await.state(thread, state);
        thread.interrupt();
        thread.join();
    }

    static void spin() { while (!stop) {} }

    public static void main(String[] arguments) throws Throwable {
        Thread main = Thread.currentThread();
        Check.show("main", main.getName(), main.getPriority(), main.isDaemon(), main.getThreadGroup().getName(),
            main.getThreadGroup().getParent().getName(), main.getState(), main.getContextClassLoader().getName());
        Object lock = new Object();
        interrupt("sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(1_000_000));
        interrupt("wait", Thread.State.WAITING, () -> { synchronized (lock) { lock.wait(); } });
        interrupt("join", Thread.State.WAITING, main::join);
        interrupt("park", Thread.State.WAITING, () ->
            { while (!Thread.currentThread().isInterrupted()) LockSupport.park(); });
        main.interrupt();
        Check.attempt("already interrupted", () -> { Thread.sleep(1); return null; });
        LockSupport.unpark(main);
        LockSupport.park();
        LockSupport.parkUntil(System.currentTimeMillis() + 2);

        InheritableThreadLocal<String> local = new InheritableThreadLocal<>();
        local.set("inherited");
        Thread failing = new Thread(() -> { throw new IllegalStateException(local.get()); }, "failing");
        failing.setUncaughtExceptionHandler((thread, thrown) -> Check.show("uncaught", thread.getName(), thrown));
        Check.show("new", failing.getState(), failing.isAlive());
        failing.start();
        failing.join();
        Check.show("ended", failing.getState(), failing.isAlive(), failing.getStackTrace());
        Check.fails("restart", failing::start);

        Thread spinner = Await.start(Lifecycle::spin);
        Await.until(() -> java.util.Arrays.stream(spinner.getStackTrace())
            .anyMatch(f -> f.getMethodName().equals("spin")));
        Thread.sleep(50);
        System.gc();
        Check.show("spinning", spinner.getState(), Thread.getAllStackTraces().containsKey(spinner));
        stop = true;
        spinner.join();

        int[] slots = new int[100];
        Await.inParallel(slots.length, number -> slots[number] = number);
        Check.show("many", java.util.Arrays.stream(slots).sum());

        Thread daemon = new Thread(() -> { while (true) LockSupport.park(); });
        daemon.setDaemon(true);
        daemon.start();
        Await.start(() -> { main.join(); Check.show("outlived main", main.isAlive()); });
    }
}
