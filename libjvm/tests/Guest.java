/** What host.c runs. */
public class Guest {
    static native int twice(int number);

    static int recurse() { return recurse() + 1; }

    static void greet() {
        long sum = 0;
        for (int i = 0; i < 50_000; i++) sum += Integer.toString(twice(i)).length();
        try {
            recurse();
        } catch (StackOverflowError overflow) {
            System.out.println(Thread.currentThread().getName() + " " + System.getProperty("word") + " " + sum + " "
                    + System.getProperty("sun.java.launcher"));
        }
    }

    static void leaveWork() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
        new Thread(() -> {
            java.util.concurrent.locks.LockSupport.parkNanos(50_000_000);
            System.out.println("the last thread");
        }).start();
    }

    static void exit() { System.exit(3); }

    public static void main(String[] arguments) {
        System.out.println(arguments[0] + " " + System.getProperty("java.vm.name").contains("rjvm-jit"));
    }
}
