import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Loads each class that is named, and prints all that its loader decided. `--own=FOLDER` switches to a loader that logs. */
public class Probe {
    static class Logging extends ClassLoader {
        final Path folder;

        Logging(Path folder) {
            super("logging", ClassLoader.getSystemClassLoader());
            this.folder = folder;
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            System.out.println("asked for " + name);
            try {
                byte[] bytes = Files.readAllBytes(folder.resolve(name.replace('.', '/') + ".class"));
                return defineClass(name, bytes, 0, bytes.length);
            } catch (java.io.IOException absent) {
                throw new ClassNotFoundException(name);
            }
        }
    }

    public static void main(String[] names) throws Exception {
        ClassLoader loader = ClassLoader.getSystemClassLoader();
        java.security.ProtectionDomain previous = null;
        boolean throughLoader = false;
        for (String name : names) {
            if (name.startsWith("--own=")) {
                loader = new Logging(Path.of(name.substring(6)));
                continue;
            }
            try {
                // Both ways in: from the VM, and from Java.
                Class<?> type = (throughLoader ^= true) ? loader.loadClass(name) : Class.forName(name, false, loader);
                var domain = type.getProtectionDomain();
                var signers = type.getSigners();
                var home = type.getPackage();
                System.out.println(name + " of " + (type.getClassLoader() == null ? "boot" : type.getClassLoader().getName())
                        + " in " + type.getModule().getName()
                        + " from " + (domain.getCodeSource() == null ? null : domain.getCodeSource().getLocation())
                        + ", same domain " + (domain == previous) + ", signers " + (signers == null ? 0 : signers.length)
                        + ", version " + home.getImplementationVersion() + ", sealed " + home.isSealed());
                previous = domain;
                if (name.startsWith("p.") || name.startsWith("w.")) System.out.println(type.getConstructor().newInstance());
            } catch (ClassNotFoundException | LinkageError | SecurityException failure) {
                System.out.println(name + ": " + (failure instanceof VerifyError ? "VerifyError" : failure));
                System.out.println(Arrays.stream(failure.getStackTrace()).map(StackTraceElement::getMethodName).toList());
            }
        }
    }
}
