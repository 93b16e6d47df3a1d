import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs the shop from the class path, and then from two loaders of its own that say what they are asked for. */
public class Main {
    static class Loud extends URLClassLoader {
        Loud(String name, URL[] path) {
            super(name, path, ClassLoader.getPlatformClassLoader());
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            // Which of the JDK's classes a VM asks for, and when, is its own affair.
            if (name.startsWith("shop.")) System.out.println(getName() + " is asked for " + name);
            return super.loadClass(name, resolve);
        }
    }

    public static void main(String[] arguments) throws Exception {
        List<URL> path = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(":")) path.add(Path.of(entry).toUri().toURL());
        URL[] urls = path.toArray(new URL[0]);
        for (ClassLoader loader : List.of(Main.class.getClassLoader(), new Loud("first", urls), new Loud("second", urls))) {
            try {
                ((Runnable) loader.loadClass("shop.Shop").getConstructor().newInstance()).run();
            } catch (LinkageError error) {
                System.out.println(error + " in " + error.getStackTrace()[0]);
            }
        }
        while (arguments.length > 0) ((Runnable) Class.forName("shop.Shop").getConstructor().newInstance()).run();
    }
}
