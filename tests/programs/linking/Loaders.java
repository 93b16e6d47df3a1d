// User-defined loaders: separate namespaces, lazy loading, constraints, and hidden classes.
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup.ClassOption;
import java.util.function.IntSupplier;

public class Loaders implements Op {
    public static class Counter implements IntSupplier {
        static int count;
        public int getAsInt() { return ++count < 20_000 ? count : Helper.value(); }
    }
    public static class Helper { public static int value() { return -1; } }
    public static class Shared {}
    public static Shared shared() { return new Shared(); }

    private static int secret = 17;
    public static class Hidden implements IntSupplier {
        public int getAsInt() {
            try {
                return secret + MethodHandles.classData(MethodHandles.lookup(), "_", Integer.class);
            } catch (IllegalAccessException e) {
                throw new AssertionError(e);
            }
        }
    }

    static BytesLoader copies(BytesLoader loader, String... names) throws Exception {
        for (String name : names) loader.add(name, BytesLoader.bytesOf(name));
        return loader;
    }

    public static void main(String[] arguments) throws Throwable {
        BytesLoader logging = new BytesLoader() {
            @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                if (name.startsWith("Loaders$")) Check.show("load", name);
                return super.loadClass(name, resolve);
            }
        };
        IntSupplier first = copies(logging, "Loaders$Counter", "Loaders$Helper").create("Loaders$Counter");
        IntSupplier second = copies(new BytesLoader(), "Loaders$Counter").create("Loaders$Counter");
        Check.hot("helper unused", 19_999, i -> first.getAsInt());
        Check.show("namespaces", first.getAsInt(), second.getAsInt(), Counter.count, first instanceof Counter,
            first.getClass().arrayType().getClassLoader() == logging);
        Check.fails("cast", () -> ((Counter) first).getAsInt());
        Check.show("built in", Loaders.class.getClassLoader().getName(), java.sql.Date.class.getClassLoader().getName(),
            Loaders.class.getProtectionDomain().getCodeSource().getLocation().getProtocol(), String.class.getPackage());

        Class<?> proxy = java.lang.reflect.Proxy
            .newProxyInstance(Loaders.class.getClassLoader(), new Class<?>[] {Runnable.class}, (p, m, a) -> null).getClass();
        Check.fails("a parent does not see a proxy", () -> ClassLoader.getPlatformClassLoader().loadClass(proxy.getName()));

        ClassWriter user = ClassWriter.concrete(ClassWriter.JAVA_8, "User", ClassWriter.OBJECT);
        user.method(STATIC, "<clinit>", "()V").member(INVOKESTATIC, "Loaders", "shared", "()LLoaders$Shared;")
            .op(RETURN);
        BytesLoader clashing = copies(new BytesLoader(user), "Loaders$Shared");
        clashing.initialize("Loaders$Shared");
        shared();
        Check.fails("loader constraint", () -> clashing.initialize("User"));
        Check.fails("duplicate", () -> MethodHandles.lookup().defineClass(BytesLoader.bytesOf("Loaders$Shared")));
        Check.fails("wrong name", () -> new BytesLoader().add("Other", user.toBytes()).initialize("Other"));

        var lookup = MethodHandles.lookup()
            .defineHiddenClassWithClassData(BytesLoader.bytesOf("Loaders$Hidden"), 25, true, ClassOption.NESTMATE);
        Class<?> hidden = lookup.lookupClass();
        IntSupplier instance = (IntSupplier) hidden.getConstructor().newInstance();
        Check.show("hidden", instance.getAsInt(), hidden.isHidden(), hidden.getNestHost(),
            hidden.getName().startsWith("Loaders$Hidden/"), hidden == Hidden.class);
        Check.fails("hidden by name", () -> Class.forName(hidden.getName()));
    }
}
