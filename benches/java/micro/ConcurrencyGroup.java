import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** Locks, atomics and concurrent collections. Only {@code contendedMonitor} has a second thread. */
public class ConcurrencyGroup {
    static class Account {
        private final Lock lock = new ReentrantLock();
        private long balance;

        synchronized void deposit(int amount) { balance += amount; }

        void depositUnderLock(int amount) {
            lock.lock();
            try {
                balance += amount;
            } finally {
                lock.unlock();
            }
        }

        synchronized long withdrawAll() {
            long all = balance;
            balance = 0;
            return all;
        }
    }

    static Operation deposits(int count, boolean explicitLock) {
        Account[] accounts = new Account[8];
        Arrays.setAll(accounts, i -> new Account());
        int[] amounts = Inputs.ints(count, 1000);
        return () -> {
            for (int amount : amounts) {
                Account account = accounts[amount % accounts.length];
                if (explicitLock) account.depositUnderLock(amount);
                else account.deposit(amount);
            }
            long total = 0;
            for (Account account : accounts) total += account.withdrawAll();
            return total;
        };
    }

    @Sizes(1000) public static Operation monitors(int count) { return deposits(count, false); }
    @Sizes(1000) public static Operation reentrantLock(int count) { return deposits(count, true); }

    @Sizes(100)
    public static Operation unsharedMonitor(int count) {
        List<String> words = Inputs.words(count);
        return () -> {
            long length = 0;
            for (String word : words) length += new StringBuffer().append('<').append(word).append('>').length();
            return length;
        };
    }

    @Sizes(50_000)
    public static Operation contendedMonitor(int count) {
        var account = new Account();
        int[] amounts = Inputs.ints(count, 1000);
        Runnable teller = () -> {
            for (int amount : amounts) account.deposit(amount);
        };
        return () -> {
            var other = new Thread(teller);
            other.start();
            teller.run();
            other.join();
            return account.withdrawAll();
        };
    }

    @Sizes(1000)
    public static Operation atomics(int count) {
        var total = new AtomicLong();
        var slowest = new AtomicInteger();
        var requests = new LongAdder();
        int[] latencies = Inputs.ints(count, 1000);
        return () -> {
            for (int latency : latencies) {
                total.addAndGet(latency);
                slowest.accumulateAndGet(latency, Math::max);
                requests.increment();
            }
            return total.getAndSet(0) + slowest.getAndSet(0) + requests.sumThenReset();
        };
    }

    @Sizes(2000)
    public static Operation concurrentMap(int count) {
        List<String> words = Inputs.words(count);
        return () -> {
            ConcurrentMap<String, AtomicInteger> counts = new ConcurrentHashMap<>();
            long repeats = 0;
            for (String word : words) {
                repeats += counts.computeIfAbsent(word, key -> new AtomicInteger()).getAndIncrement();
            }
            return repeats;
        };
    }
}
