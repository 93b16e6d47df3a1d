// System.exit from another thread runs the hooks and no finally block, and does not wait for busy threads.
// exit: 42
public class Exit {
    public static void main(String[] arguments) throws Throwable {
        Runtime runtime = Runtime.getRuntime();
        Thread removed = new Thread(() -> System.out.println("removed hook"));
        runtime.addShutdownHook(removed);
        runtime.addShutdownHook(new Thread(() -> Check.fails("hook", () -> runtime.addShutdownHook(new Thread()))));
        Check.show("removed", runtime.removeShutdownHook(removed));
        Await.start(() -> {
            try {
                Thread.sleep(50);
                System.exit(256 + 42);
            } finally {
                System.out.println("finally");
            }
        });
        while (true) {}
    }
}
