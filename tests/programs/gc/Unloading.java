// Classes go with their loader, or alone if they are hidden, unless something still needs them.
// options: -Xbatch --enable-native-access=ALL-UNNAMED
import java.io.File;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup.ClassOption;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.lang.reflect.Proxy;
import java.util.function.IntUnaryOperator;

public class Unloading {
    public interface Marker {}

    public static class Plugin implements IntUnaryOperator, Marker {
        static final int[] STEP = {3};
        static final String NAME = "plugin".repeat(2);

        public int applyAsInt(int value) {
            if (value == -1) throw new IllegalStateException("asked to");
            Object name = NAME;
            IntUnaryOperator step = it -> it + STEP[0] + (name instanceof Marker ? 1 : name.toString().length());
            return step.applyAsInt(value);
        }

        /** Nothing but its frame refers to the class. */
        public static void collectInside(Runnable collection) {
            collection.run();
            System.out.println("a running method still has its statics: " + NAME + STEP[0]);
        }

        public static native int answer();

        public static void load(String library) {
            System.load(library);
            System.out.println("native answer " + answer());
        }
    }

    public static class Hidden implements IntUnaryOperator {
        static final Object OWN = new Hidden();

        public int applyAsInt(int value) {
            return OWN instanceof Hidden ? value + 1 : 0;
        }
    }

    public static class Greeter {
        static final String GREETING = greet(1);

        static String greet(int number) {
            return "hello " + number;
        }
    }

    interface Use { Object of(Class<?> plugin) throws Throwable; }

    static Object kept;
    static Reference<Class<?>> watched;
    static volatile boolean isLibraryUnloaded;

    static Class<?> plugin() throws Exception {
        BytesLoader loader = new BytesLoader();
        for (String name : new String[] {"Unloading$Plugin", "Unloading$Marker"}) loader.add(name, BytesLoader.bytesOf(name));
        return loader.initialize("Unloading$Plugin");
    }

    static Class<?> hidden(ClassOption... options) throws Exception {
        return MethodHandles.lookup().defineHiddenClass(BytesLoader.bytesOf("Unloading$Hidden"), true, options).lookupClass();
    }

    static IntUnaryOperator create(Class<?> type) throws Exception {
        return (IntUnaryOperator) type.getConstructor().newInstance();
    }

    /** It stays, but its profile and its code come to know each plugin. */
    static int drive(IntUnaryOperator operator, int value) {
        return operator.applyAsInt(value);
    }

    static Object heat(Class<?> type) throws Exception {
        IntUnaryOperator operator = create(type);
        int value = 0;
        for (int i = 0; i < Check.HOT; i++) value = drive(operator, value);
        System.out.println("computed " + value);
        return null;
    }

    static void prepare(Check.Value source, Use use) throws Throwable {
        Class<?> type = (Class<?>) source.get();
        watched = new WeakReference<>(type);
        kept = use.of(type);
    }

    static boolean survives() {
        System.gc();
        return watched.get() != null;
    }

    static void check(String label, Check.Value source, Use use) throws Throwable {
        prepare(source, use);
        String result = label + ":";
        if (kept != null) {
            result += " survives " + survives();
            if (kept instanceof Throwable thrown) result += " at " + thrown.getStackTrace()[0].getMethodName();
            kept = null;
        }
        System.out.println(result + " unloaded " + Await.collected(() -> watched.get() == null));
    }

    static MethodHandle handle(Class<?> type, String name, Class<?> parameter) throws Exception {
        return MethodHandles.publicLookup().findStatic(type, name, MethodType.methodType(void.class, parameter));
    }

    /** Whatever the VM makes for a class's call sites goes with the class. */
    static void checkCallSites() throws Exception {
        var classes = ManagementFactory.getClassLoadingMXBean();
        byte[] greeter = BytesLoader.bytesOf("Unloading$Greeter");
        int before = classes.getLoadedClassCount();
        for (int i = 0; i < 200; i++) new BytesLoader().add("Unloading$Greeter", greeter).initialize("Unloading$Greeter");
        System.out.println("call sites leave nothing: " + Await.collected(() -> classes.getLoadedClassCount() < before + 100));
    }

    public static void main(String[] args) throws Throwable {
        check("instance", Unloading::plugin, Unloading::create);
        check("array", Unloading::plugin, type -> Array.newInstance(type, 0, 0));
        check("loader", Unloading::plugin, Class::getClassLoader);
        check("method handle", Unloading::plugin, type -> handle(type, "load", String.class));
        check("proxy", Unloading::plugin,
                type -> Proxy.newProxyInstance(type.getClassLoader(), type.getInterfaces(), (proxy, method, arguments) -> 0));
        check("a loader that has asked for it", Unloading::plugin, type -> {
            Reference<ClassLoader> owner = new WeakReference<>(type.getClassLoader());
            ClassLoader asker = new ClassLoader(null) {
                protected Class<?> findClass(String name) throws ClassNotFoundException {
                    return owner.get().loadClass(name);
                }
            };
            Class.forName(type.getName(), false, asker);
            return asker;
        });
        check("stack trace", Unloading::plugin, type -> {
            try {
                return create(type).applyAsInt(-1);
            } catch (IllegalStateException thrown) {
                return thrown;
            }
        });
        check("frame", Unloading::plugin, type -> {
            handle(type, "collectInside", Runnable.class).invoke((Runnable) System::gc);
            return null;
        });
        for (int round = 0; round < 2; round++) {
            check("inlined", Unloading::plugin, Unloading::heat);
            check("hidden and inlined", Unloading::hidden, Unloading::heat);
        }
        check("hidden instance", () -> hidden(ClassOption.NESTMATE), Unloading::create);
        prepare(() -> hidden(ClassOption.STRONG), type -> null);
        System.out.println("strong hidden class: survives " + survives());

        String library = new File(Unloading.class.getResource("libUnloading.so").toURI()).getPath();
        for (int round = 0; round < 2; round++) {
            isLibraryUnloaded = false;
            check("library", Unloading::plugin, type -> type.getMethod("load", String.class).invoke(null, library));
            System.out.println("JNI_OnUnload ran " + Await.collected(() -> isLibraryUnloaded));
        }
        var classes = ManagementFactory.getClassLoadingMXBean();
        System.out.println("counted " + (classes.getUnloadedClassCount() >= 25));
        checkCallSites();
    }
}
