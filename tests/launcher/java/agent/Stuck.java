import java.util.*;
import java.util.concurrent.locks.ReentrantLock;

/** Deadlocks two daemons, says so, and ends with its input. With an argument it runs out of memory instead. */
public class Stuck {
    static final List<Stuck> kept = new ArrayList<>();

    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws Exception {
        do kept.add(new Stuck()); while (kept.size() < 1234 || arguments.length > 0);
        var lock = new ReentrantLock();
        Thread[] second = new Thread[1];
        Thread first = start("first", () -> {
            synchronized (kept) {
                second[0] = start("second", () -> {
                    lock.lock();
                    synchronized (kept) {}
                });
                while (second[0].getState() != Thread.State.BLOCKED) Thread.yield();
                lock.lock();
            }
        });
        while (!lock.hasQueuedThread(first) || first.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println("stuck");
        System.in.read();
    }
}
