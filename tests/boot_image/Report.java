import java.lang.module.ModuleDescriptor.Requires.Modifier;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.nio.file.spi.FileSystemProvider;
import java.util.Locale;
import java.util.Set;
import java.util.TimeZone;
import java.util.TreeSet;
import java.util.logging.Level;

/** Prints what a run takes from its surroundings, and what it sees of the boot layer. */
public class Report {
    public static void main(String[] arguments) throws Exception {
        String task = arguments.length == 0 ? "" : arguments[0];
        if (task.equals("order")) {
            System.out.println(Set.of(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
            return;
        }
        if (task.equals("more")) {
            var xml = javax.xml.parsers.DocumentBuilderFactory.newInstance().newDocumentBuilder();
            Object document = xml.parse(new java.io.ByteArrayInputStream("<a><b/></a>".getBytes()));
            System.out.println(document.getClass().getModule());
        }
        System.out.println(String.join(" ", arguments) + " " + System.getenv("WORD") + " " + Path.of("").toAbsolutePath());
        for (String name : new TreeSet<>(System.getProperties().stringPropertyNames())) {
            System.out.println(name + "=" + System.getProperty(name));
        }
        System.out.println(Locale.getDefault() + " " + TimeZone.getDefault().getID() + " " + Charset.defaultCharset());
        System.out.println(Runtime.getRuntime().maxMemory() + " " + Runtime.getRuntime().availableProcessors());
        System.out.println(Report.class.getResource("Report.class") + " " + Report.class.desiredAssertionStatus());

        Module base = Object.class.getModule(), own = Report.class.getModule();
        System.out.println(new TreeSet<>(ModuleLayer.boot().modules().stream().map(Module::getName).toList()));
        System.out.println(base.isOpen("java.lang", own) + " " + base.isExported("sun.nio.ch", own));
        System.out.println(String.class.getDeclaredField("value").trySetAccessible());
        System.out.println(Level.class.getModule() + " " + Level.INFO + " " + (Level.INFO.getName() == "INFO"));
        Object tool = java.util.spi.ToolProvider.findFirst("jar").orElse(null);
        for (Object object : new Object[] {java.sql.Date.valueOf("2020-02-02"), tool, new java.sql.Date[0]}) {
            Class<?> type = object == null ? String.class : object.getClass();
            ClassLoader loader = type.getClassLoader();
            System.out.println(type + " " + type.getModule() + " " + (loader == null ? null : loader.getName()));
            System.out.println(type.getProtectionDomain().getCodeSource() + " " + type.getPackage());
        }
        System.out.println(new TreeSet<>(FileSystemProvider.installedProviders().stream().map(it -> it.getScheme()).toList()));
        var required = Level.class.getModule().getLayer().findModule("java.sql").get().getDescriptor().requires();
        System.out.println(required.stream().filter(it -> it.modifiers().contains(Modifier.TRANSITIVE)).count());
        System.gc();
        System.out.println(java.util.jar.JarFile.MANIFEST_NAME + " " + Boolean.TRUE);
    }
}
