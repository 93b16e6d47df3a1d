package app;

/** Prints its arguments and whatever {@code -Dshow=a,b} names. */
public class Show {
    public static void main(String[] arguments) {
        for (String argument : arguments) show("argument", argument);
        for (String name : System.getProperty("show", "java.class.path,sun.java.command").split(",")) {
            show(name, String.valueOf(System.getProperty(name)));
        }
        Module module = Show.class.getModule(), base = Object.class.getModule();
        System.out.println("module " + module.getName() + ", version " + Version.name());
        System.out.println("opens " + base.isOpen("java.lang", module));
        System.out.println("exports " + base.isExported("sun.nio.ch", module));
        System.out.println("reads " + ModuleLayer.boot().findModule("java.sql").map(module::canRead));
        System.out.println("assertions " + Show.class.desiredAssertionStatus());
        System.out.println("system assertions " + String.class.desiredAssertionStatus());
        System.out.println("signed " + (Show.class.getSigners() != null));
    }

    /** The hash code tells apart characters that stdout cannot encode. */
    static void show(String name, String value) {
        System.out.println(name + "=" + value + " #" + value.hashCode());
    }
}
