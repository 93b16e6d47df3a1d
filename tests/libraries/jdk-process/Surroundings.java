import java.io.*;
import java.util.List;

public class Surroundings {
    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "children" -> children();
            case "console" -> {
                Console console = System.console();
                console.printf("read: %s %s.%n", console.readLine("name? "), new String(console.readPassword()));
            }
            default -> init();
        }
    }

    static String output(Process process) throws IOException {
        return new String(process.getInputStream().readAllBytes()).strip();
    }

    static void children() throws Exception {
        System.out.println(output(ProcessBuilder.startPipeline(List.of(
                new ProcessBuilder("printf", "b\\na\\n"), new ProcessBuilder("sort"))).get(1)));
        Process sleeper = new ProcessBuilder("sleep", "60").start();
        System.out.println(ProcessHandle.current().children().anyMatch(child -> child.pid() == sleeper.pid()));
        sleeper.destroy();
        System.out.println(sleeper.onExit().get().exitValue());
        // A child inherits no descriptor of the VM's, and no ignored signal.
        System.out.println(output(new ProcessBuilder("ls", "/proc/self/fd").start()));
        System.out.println(output(new ProcessBuilder("grep", "SigIgn", "/proc/self/status").start()));
        try {
            new ProcessBuilder("./absent").start();
        } catch (IOException thrown) {
            System.out.println(thrown.getMessage());
        }
    }

    /** The kernel sends process 1 only the signals that it handles. */
    static void init() throws Exception {
        System.out.println(ProcessHandle.current().pid() + " " + System.getProperty("user.name") + " "
                + System.getProperty("user.home"));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutting down")));
        new ProcessBuilder("/bin/sh", "-c", "kill -TERM $PPID").start();
        Thread.sleep(30_000);
    }
}
