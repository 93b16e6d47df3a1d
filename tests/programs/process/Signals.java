// A Java handler receives a signal, and SIGTERM runs the hooks.
// exit: 143
import java.util.concurrent.SynchronousQueue;
import sun.misc.Signal;

public class Signals {
    public static void main(String[] arguments) throws Throwable {
        SynchronousQueue<Signal> received = new SynchronousQueue<>();
        Signal signal = new Signal("WINCH");
        Signal.handle(signal, caught -> Await.start(() -> received.put(caught)));
        for (int i = 0; i < 2; i++) {
            Signal.raise(signal);
            Check.show("received", received.take(), signal.getNumber());
        }
        Check.attempt("unknown", () -> new Signal("NONSENSE"));
        Check.fails("cannot be handled", () -> Signal.handle(new Signal("KILL"), caught -> {}));

        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
        Thread.sleep(Long.MAX_VALUE);
    }
}
