import java.lang.instrument.Instrumentation;

public class Watcher {
    public static void premain(String options, Instrumentation instrumentation) {
        if ("fail".equals(options)) throw new IllegalStateException("premain failed");
        System.out.println("premain " + options + " " + instrumentation.isRetransformClassesSupported());
        if ("paths".equals(options)) {
            System.out.println("boot " + (Shared.class.getClassLoader() == null) + " "
                + (ClassLoader.getPlatformClassLoader().getResource("Shared.class") != null) + ", " + new Helper());
        }
    }

    public static void agentmain(String options, Instrumentation instrumentation) {
        System.setProperty("watcher", "agentmain " + options);
    }

    public static void main(String[] arguments) {
        System.out.println("main after " + System.getProperty("watcher"));
    }
}
