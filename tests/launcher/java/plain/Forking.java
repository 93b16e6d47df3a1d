import java.nio.file.Path;

/** Prints its VM and home, then starts itself again in the two ways in which build tools find a `java`. */
public class Forking {
    public static void main(String[] arguments) throws Exception {
        String home = System.getProperty("java.home");
        System.out.println(System.getProperty("java.vm.vendor") + " in " + home);
        if (arguments.length > 0) return;
        String own = ProcessHandle.current().info().command().orElseThrow();
        for (String java : new String[] {Path.of(home, "bin", "java").toRealPath().toString(), own}) {
            new ProcessBuilder(java, "-cp", "plain", "Forking", "child").inheritIO().start().waitFor();
        }
    }
}
