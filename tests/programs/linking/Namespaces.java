// Loaders against each other: constraints, locking, races, misbehaving loaders, and what each phase loads.
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;

public class Namespaces implements Op {
    static final String OBJECT = ClassWriter.OBJECT, SHARED = "Namespaces$Shared", TAKES = "(L" + SHARED + ";)V";

    public static class Shared {}
    public static class Late {}
    public interface Face { void take(Shared shared); }
    public interface Wide extends Face {}
    public static class Api {
        public static Shared[] field;
        public static void give(Shared shared) {}
        public static void late(Late late) {}
        public void take(Shared shared) {}
    }

    static ClassWriter type(String name, String superclass, String... interfaces) {
        return ClassWriter.concrete(ClassWriter.JAVA_8, name, superclass, interfaces);
    }

    static ClassWriter running(Consumer<ClassWriter.Code> body) {
        ClassWriter.Code code = type("User", OBJECT, "java/util/concurrent/Callable")
            .method(PUBLIC, "call", "()Ljava/lang/Object;");
        body.accept(code);
        return code.op(ARETURN).end();
    }

    static Object call(BytesLoader loader) throws Exception { return loader.<Callable<?>>create("User").call(); }

    /** A loader that has loaded its own Shared. */
    static BytesLoader rival(ClassWriter... classes) throws Exception {
        BytesLoader loader = new BytesLoader(classes).add(SHARED, BytesLoader.bytesOf(SHARED));
        loader.initialize(SHARED);
        return loader;
    }

    static void constraints() throws Exception {
        new Shared();
        Check.explain("method", () -> call(rival(running(code -> code.op(ACONST_NULL, ACONST_NULL)
            .member(INVOKESTATIC, "Namespaces$Api", "give", TAKES)))));
        Check.explain("interface method", () -> call(rival(running(code -> code.op(ACONST_NULL, ACONST_NULL, DUP)
            .member(INVOKEINTERFACE, "Namespaces$Wide", "take", TAKES)))));
        Check.explain("field", () -> call(rival(running(code -> code
            .member(GETSTATIC, "Namespaces$Api", "field", "[L" + SHARED + ";")))));
        Check.explain("override", () -> rival(type("A", "Namespaces$Api").method(PUBLIC, "take", TAKES).op(RETURN).end())
            .initialize("A"));
        Check.explain("implementation", () -> rival(type("A", OBJECT, "Namespaces$Wide").method(PUBLIC, "take", TAKES)
            .op(RETURN).end()).initialize("A"));
        Check.explain("inherited implementation", () -> rival(type("A", "Namespaces$Api", "I"),
            ClassWriter.face("I").method(PUBLIC | ABSTRACT, "take", TAKES).end()).initialize("A"));
        Check.explain("no conflict", () -> rival(type("A", "Namespaces$Api", "Namespaces$Face")).initialize("A"));

        BytesLoader loader = rival(running(code -> code.member(INVOKESTATIC, "java/lang/invoke/MethodHandles", "lookup",
            "()Ljava/lang/invoke/MethodHandles$Lookup;")));
        MethodHandles.Lookup lookup = (MethodHandles.Lookup) call(loader);
        Class<?> theirs = loader.initialize(SHARED);
        Check.explain("method handle", () -> lookup.findStatic(Api.class, "give", MethodType.methodType(void.class, theirs)));
        Check.explain("field handle", () -> lookup.findStaticGetter(Api.class, "field", theirs.arrayType()));

        // The constraint is imposed before either side has loaded the class.
        BytesLoader early = new BytesLoader(running(code -> code.op(ACONST_NULL, ACONST_NULL)
            .member(INVOKESTATIC, "Namespaces$Api", "late", "(LNamespaces$Late;)V")));
        call(early.add("Namespaces$Late", BytesLoader.bytesOf("Namespaces$Late")));
        new Late();
        Check.explain("loaded later", () -> early.initialize("Namespaces$Late"));
    }

    static class Definer extends ClassLoader {
        static { registerAsParallelCapable(); }

        Class<?> define(ClassWriter writer) { return define(writer.name, writer); }

        Class<?> define(String name, ClassWriter writer) {
            byte[] bytes = writer.toBytes();
            return defineClass(name, bytes, 0, bytes.length);
        }

        Class<?> known(String name) { return findLoadedClass(name); }
    }

    interface Answer { Class<?> to(Definer loader, String name) throws Exception; }

    /** Answers for the names that have no package. */
    static class Parallel extends Definer {
        static { registerAsParallelCapable(); }

        final Answer answer;

        Parallel(Answer answer) { this.answer = answer; }

        @Override public Class<?> loadClass(String name) throws ClassNotFoundException {
            try {
                return name.contains(".") ? super.loadClass(name) : answer.to(this, name);
            } catch (ClassNotFoundException | RuntimeException e) {
                throw e;
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        }
    }

    /** The same, but not parallel capable. */
    static class Scripted extends Parallel {
        Scripted(Answer answer) { super(answer); }
    }

    static <T> FutureTask<T> started(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        new Thread(task).start();
        return task;
    }

    static Callable<?> userOf(String name, Definer loader) throws Exception {
        return (Callable<?>) loader.define(running(code -> code.type(LDC_W, name))).getConstructor().newInstance();
    }

    static void answers() throws Exception {
        Answer[] answers = {(loader, name) -> null, (loader, name) -> String.class,
            (loader, name) -> { throw new ClassNotFoundException("none"); },
            (loader, name) -> { throw new IllegalStateException("broken"); },
            (loader, name) -> loader.define(name, type("Y", OBJECT))};
        for (Answer answer : answers) {
            int[] asked = {0};
            Definer loader = new Scripted((self, name) -> ++asked[0] < 4 ? answer.to(self, name) : self.define(type(name, OBJECT)));
            Callable<?> user = userOf("X", loader);
            Check.explain("forName", () -> Class.forName("X", false, loader));
            Check.explain("  array", () -> Class.forName("[[LX;", false, loader));
            Check.explain("  resolved", user::call);
            Check.explain("  now present", () -> Class.forName("X", false, loader));
            Check.explain("  resolved again", user::call);
        }
        for (String name : "|[I|[V|[L;|[[Ljava.lang.String;|[Ljava.lang.String|java/lang/String|int|Lx;|a..b".split("\\|")) {
            Check.explain("forName " + name, () -> Class.forName(name));
        }
        Check.explain("255 dimensions", () -> Class.forName("[".repeat(255) + "I").getName().length());
        Check.fails("256 dimensions", () -> Class.forName("[".repeat(256) + "I"));
        Check.explain("loadClass of an array", () -> new Definer().loadClass("[I"));
    }

    static void definitions() throws Exception {
        Definer loader = new Definer();
        Check.explain("unnamed", () -> loader.define(null, type("A", OBJECT)));
        Check.explain("duplicate", () -> loader.define(type("A", OBJECT)));
        Check.explain("prohibited", () -> loader.define(null, type("java/lang/Mine", OBJECT)));
        loader.loadClass(SHARED);
        Check.show("loadClass records nothing", loader.known(SHARED));
        Class.forName(SHARED, false, loader);
        Check.show("forName does", loader.known(SHARED));
        Check.explain("defined after being initiated", () -> loader.define(type(SHARED, OBJECT)));
        Check.explain("locked while defining", () -> new Scripted((self, name) -> {
            Check.show("  holds its lock", Thread.holdsLock(self));
            return self.define(type(name, OBJECT));
        }).define(type("A", "B")).getSuperclass());
        Check.explain("redefined while loading its superclass",
            () -> new Scripted((self, name) -> self.define(type("A", "B"))).define(type("A", "B")));
        Check.explain("defines one and returns another", () -> Class.forName("A", false, new Scripted((self, name) -> {
            self.define(type(name, OBJECT));
            return new Definer().define(type(name, OBJECT));
        })));
        Check.explain("a chain of 150 superclasses", () -> Class.forName("C150", true, new Scripted((self, name) -> {
            int depth = Integer.parseInt(name.substring(1));
            return self.define(type(name, depth == 0 ? OBJECT : "C" + (depth - 1)));
        })).getConstructor().newInstance().getClass());
        Class<?> array = loader.known("A").arrayType();
        Check.show("array", array.getClassLoader() == loader, array.getModifiers(), array.getPackageName(),
            array.getProtectionDomain().getCodeSource(), array.getModule() == loader.getUnnamedModule());

        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        Class<?> prepared = loader.define(type("Prepared", OBJECT).constant(STATIC, "text", "ready")
            .method(STATIC, "<clinit>", "()V").op(ACONST_NULL, ATHROW).end());
        field = prepared.getDeclaredField("text");
        Check.show("constant before initialisation",
            unsafe.getObject(unsafe.staticFieldBase(field), unsafe.staticFieldOffset(field)));
        Check.fails("old initialiser that is not static", () -> Class.forName("Old", true, new BytesLoader(
            ClassWriter.concrete(ClassWriter.JAVA_5, "Old", OBJECT).method(0, "<clinit>", "()V").op(ACONST_NULL, ATHROW).end())));
    }

    static void phases() throws Exception {
        List<String> asked = new ArrayList<>();
        ClassWriter user = type("A", "Parent", "I1", "I2").field(0, "f", "LInField;");
        user.method(PUBLIC, "widen", "(LFrom;)LTo;").op(ALOAD_1, ARETURN);
        user.method(PUBLIC, "unused", "()V").construct("Unused").op(RETURN);
        Definer loader = new Scripted((self, name) -> {
            asked.add(name);
            return self.define(name.equals("A") ? user : name.matches("I\\d") ? ClassWriter.face(name)
                : type(name, name.equals("From") ? "To" : OBJECT));
        });
        Class<?> loaded = Class.forName("A", false, loader);
        Check.show("loading", asked);
        loaded.getConstructor().newInstance();
        Check.show("linking", asked);
        loaded.getDeclaredFields();
        Check.show("reflection", asked);
    }

    static void races() throws Exception {
        CyclicBarrier inside = new CyclicBarrier(4);
        Parallel loader = new Parallel((self, name) -> {
            inside.await();
            return Thread.holdsLock(self) ? null : Shared.class;
        });
        List<FutureTask<String>> outcomes = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            outcomes.add(started(() -> {
                try {
                    return loader.define(type("A", SHARED)).getName();
                } catch (LinkageError e) {
                    return e.getClass().getName();
                }
            }));
        }
        List<String> sorted = new ArrayList<>();
        for (FutureTask<String> outcome : outcomes) sorted.add(outcome.get());
        sorted.sort(null);
        Check.show("racing definitions", sorted);

        // Whichever resolution ends first decides for both.
        for (boolean slowFails : new boolean[] {true, false}) {
            CountDownLatch entered = new CountDownLatch(1), released = new CountDownLatch(1);
            Callable<?> user = userOf(SHARED, new Parallel((self, name) -> {
                boolean isSlow = entered.getCount() > 0;
                entered.countDown();
                if (isSlow) released.await();
                if (isSlow == slowFails) throw new ClassNotFoundException("refused");
                return Shared.class;
            }));
            FutureTask<?> slow = started(user);
            entered.await();
            Check.explain("fast resolution", user::call);
            released.countDown();
            Check.explain("  slow", slow::get);
            Check.explain("  later", user::call);
        }
    }

    public static void main(String[] arguments) throws Throwable {
        constraints();
        answers();
        definitions();
        phases();
        races();
    }
}
