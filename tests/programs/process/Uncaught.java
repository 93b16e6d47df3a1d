// An exception out of main is reported, other threads finish, hooks run, and the status is 1.
// exit: 1
public class Uncaught {
    public static void main(String[] arguments) {
        System.setErr(System.out);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        Thread main = Thread.currentThread();
        Await.start(() -> { main.join(); System.out.println("worker"); });
        throw new IllegalStateException("from main", new Error("cause"));
    }
}
