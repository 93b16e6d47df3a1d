// Instrumentation: transformers, new versions of classes whose old code is inlined or running, and what is refused.
// options: -Xbatch --add-opens=java.instrument/sun.instrument=ALL-UNNAMED
import java.io.*;
import java.lang.annotation.*;
import java.lang.instrument.*;
import java.lang.invoke.*;
import java.lang.reflect.Method;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.jar.*;

public class Redefinition {
    static Instrumentation instrumentation;
    static Runnable interruption = () -> {};

    @Retention(RetentionPolicy.RUNTIME) @interface Label { String value(); }

    static class Shop1 {
        static int visits;
        @Label("old") static int price(int amount) { return amount + 1; }
        static int total(int amount) {
            int first = price(amount);
            interruption.run();
            return 1000 * first + price(amount);
        }
        static Throwable trace() { return new Throwable(); }
        int tax() { return 7; }
    }

    static class Shop2 {
        static int visits;
        int tax() { return List.of(1, 2, 3).size() + visits; }
        static Throwable trace() { return new Throwable("new"); }
        static int total(int amount) { long twice = 2L * amount; return (int) -twice; }
        @Label("new") static int price(int amount) { return amount + 2; }
    }

    static class Branch extends Shop1 {}

    static class Late1 {
        static String text() { return "aaaa"; }
    }

    static class Base1 { int size; void run() {} }
    static class Base2 { int size; void run() {} void more() {} }
    static class Base3 { int size; }
    static class Base4 { long size; void run() {} }
    static class Base5 { int size; synchronized void run() {} }
    static class Base6 implements Cloneable { int size; void run() {} }
    static final class Base7 { int size; void run() {} }

    /** Replaces a text in one class file with another of its length. */
    record Replacing(String name, String old, String with) implements ClassFileTransformer {
        public byte[] transform(Module module, ClassLoader loader, String found, Class<?> type, ProtectionDomain domain,
                byte[] bytes) {
            return name.equals(found) ? OwnAgent.replace(bytes, old, with) : null;
        }
    }

    static byte[] bytesOf(String nested) throws IOException {
        return Redefinition.class.getResourceAsStream("Redefinition$" + nested + ".class").readAllBytes();
    }

    static void redefine(Class<?> type, String nested) {
        try {
            byte[] bytes = OwnAgent.replace(bytesOf(nested), nested, type.getSimpleName());
            instrumentation.redefineClasses(new ClassDefinition(type, bytes));
        } catch (IOException | ReflectiveOperationException | UnmodifiableClassException e) {
            throw new AssertionError(e);
        }
    }

    static int sell(int amount) { return Shop1.total(amount); }

    static void runningFrames() throws Throwable {
        Shop1 shop = new Branch();
        Method price = Shop1.class.getDeclaredMethod("price", int.class);
        MethodHandle handle = MethodHandles.lookup().unreflect(price);
        Shop1.visits = 40;
        Throwable early = Shop1.trace();
        // Several receivers keep the interruption a call, so that a compiled frame waits in it.
        Runnable[] idle = {() -> {}, () -> {}, () -> {}};
        Check.hot("before", i -> {
            interruption = idle[i % 3];
            return sell(i) + shop.tax();
        });
        interruption = () -> {
            redefine(Shop1.class, "Shop2");
            System.gc();
            Check.show("under way", new Throwable().getStackTrace()[1].getMethodName());
        };
        Check.show("the old body calls the new one", sell(5));
        Check.hot("after", i -> sell(i) + shop.tax());
        Check.show("linked before", price.invoke(null, 1), (int) handle.invokeExact(1), Shop1.visits);
        Check.show("traces", early.getStackTrace()[0].getMethodName(), Shop1.trace().getStackTrace()[0]);
        Check.show("annotations", Shop1.class.getDeclaredMethod("price", int.class).getAnnotation(Label.class).value(),
            price.getAnnotation(Label.class).value());
        interruption = idle[0];
        redefine(Shop1.class, "Shop1");
        Check.hot("back", i -> sell(i) + shop.tax());
    }

    static void transformers() throws Throwable {
        var once = new Replacing("Redefinition$Late1", "aaaa", "bbaa");
        var repeated = new Replacing("Redefinition$Late1", "bbaa", "bbcc");
        instrumentation.addTransformer(repeated, true);
        instrumentation.addTransformer(once);
        Check.show("defined", Late1.text());
        instrumentation.removeTransformer(once);
        instrumentation.removeTransformer(repeated);
        instrumentation.retransformClasses(Late1.class);
        Check.show("only the repeatable change is undone", Late1.text());

        var emptying = new ClassFileTransformer() {
            public byte[] transform(ClassLoader loader, String found, Class<?> type, ProtectionDomain domain, byte[] old) {
                return new byte[0];
            }
        };
        instrumentation.addTransformer(emptying, true);
        Check.attempt("no bytes", () -> {
            instrumentation.retransformClasses(Late1.class);
            return Late1.text();
        });
        instrumentation.removeTransformer(emptying);

        Check.hot("library", i -> Optional.empty().toString().hashCode());
        var library = new Replacing("java/util/Optional", "Optional.empty", "Optional.EMPTY");
        instrumentation.addTransformer(library, true);
        instrumentation.retransformClasses(Optional.class, Object.class, String.class);
        Check.hot("library", i -> Optional.empty().toString().hashCode());
        Check.show("library", Optional.empty(), Object.class.getModule().canRead(Redefinition.class.getModule()));
        instrumentation.removeTransformer(library);
        instrumentation.retransformClasses(Optional.class);
        Check.show("library", Optional.empty());
    }

    static void refusals() throws Throwable {
        for (int version = 2; version <= 7; version++) {
            String nested = "Base" + version;
            Check.explain(nested, () -> { redefine(Base1.class, nested); return "accepted"; });
        }
        byte[] shop = bytesOf("Shop1");
        // `bipush 7, ireturn` becomes `bipush 7, areturn`.
        byte[] unverifiable = OwnAgent.replace(shop, "\u0010\u0007\u00ac", "\u0010\u0007\u00b0");
        for (byte[] bytes : List.of(bytesOf("Base1"), Arrays.copyOf(shop, 50), unverifiable)) {
            Check.fails("all or nothing", () -> instrumentation.redefineClasses(
                new ClassDefinition(Late1.class, bytesOf("Late1")), new ClassDefinition(Shop1.class, bytes)));
        }
        Check.show("unchanged", Late1.text());
        for (Class<?> type : List.of(int.class, int[].class, interruption.getClass())) {
            Check.fails("unmodifiable", () -> instrumentation.retransformClasses(type));
        }
    }

    static void queries() throws Throwable {
        List<Class> all = List.of(instrumentation.getAllLoadedClasses());
        List<Class> own = List.of(instrumentation.getInitiatedClasses(Redefinition.class.getClassLoader()));
        for (Class<?> type : List.of(Shop1.class, String[].class, int.class, int[].class, interruption.getClass())) {
            Check.show("listed", all.contains(type), own.contains(type), instrumentation.isModifiableClass(type));
        }
        Check.show("size", instrumentation.getObjectSize(new long[100]) - instrumentation.getObjectSize(new long[0]));

        for (String name : List.of("OnBootPath", "OnClassPath")) {
            try (var jar = new JarOutputStream(new FileOutputStream(name + ".jar"))) {
                jar.putNextEntry(new JarEntry(name + ".class"));
                jar.write(ClassWriter.concrete(ClassWriter.JAVA_17, name, ClassWriter.OBJECT).toBytes());
            }
            Check.fails("not yet", () -> Class.forName(name));
            if (name.equals("OnBootPath")) instrumentation.appendToBootstrapClassLoaderSearch(new JarFile(name + ".jar"));
            else instrumentation.appendToSystemClassLoaderSearch(new JarFile(name + ".jar"));
            Check.show(name, Class.forName(name).getClassLoader() == null);
        }
    }

    /** Renames a native of the JDK that is not yet loaded, and gives its name to another method. */
    static void nativePrefix() throws Throwable {
        String name = "java/util/zip/Adler32";
        var renaming = new ClassFileTransformer() {
            public byte[] transform(ClassLoader loader, String found, Class<?> type, ProtectionDomain domain, byte[] old) {
                if (!name.equals(found)) return null;
                var adler = ClassWriter.concrete(ClassWriter.JAVA_17, name, ClassWriter.OBJECT);
                adler.method(Op.PUBLIC | Op.STATIC | Op.NATIVE, "wrapped$update", "(II)I").end();
                adler.method(Op.PUBLIC | Op.STATIC, "update", "(II)I").op(Op.ILOAD_0, Op.ILOAD_1)
                    .member(Op.INVOKESTATIC, name, "wrapped$update", "(II)I").op(Op.IRETURN).end();
                return adler.toBytes();
            }
        };
        instrumentation.addTransformer(renaming);
        instrumentation.setNativeMethodPrefix(renaming, "wrapped$");
        Method update = Class.forName(name.replace('/', '.')).getMethod("update", int.class, int.class);
        Check.attempt("prefixed", () -> update.invoke(null, 1, 42));
    }

    public static void main(String[] arguments) throws Throwable {
        instrumentation = OwnAgent.load();
        runningFrames();
        transformers();
        refusals();
        queries();
        nativePrefix();
    }
}
