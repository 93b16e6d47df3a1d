// The stack runs out inside the VM's own work: initialisers, loading, linking, natives and method handles.
// options: -Xss256k --enable-native-access=ALL-UNNAMED
import java.io.File;
import java.lang.invoke.*;
import java.lang.reflect.Proxy;
import java.util.function.IntFunction;

public class DeepNesting implements Op {
    static native void bounce();

    static int endless() { return endless() + 1; }

    static class Bottomless {
        static int value = endless();
    }

    /** Makes the classes C0, C1, ... as they are asked for. */
    static class Chain extends ClassLoader {
        final IntFunction<ClassWriter> writer;

        Chain(IntFunction<ClassWriter> writer) { this.writer = writer; }

        @Override
        protected Class<?> findClass(String name) {
            byte[] bytes = writer.apply(Integer.parseInt(name.substring(1))).toBytes();
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static String name(int number) { return "C".concat(Integer.toString(number)); }

    static ClassWriter initializingNext(int number) {
        ClassWriter writer = ClassWriter.concrete(ClassWriter.JAVA_8, name(number), ClassWriter.OBJECT);
        return writer.method(STATIC, "<clinit>", "()V").type(NEW, name(number + 1)).op(POP, RETURN).end();
    }

    static void overflows(String label, IntFunction<ClassWriter> writer) {
        // What the loader needs must not be first initialised on a full stack.
        new Chain(DeepNesting::initializingNext).findClass("C0");
        writer.apply(0).toBytes();
        Check.fails(label, () -> Class.forName("C0", true, new Chain(writer)));
    }

    static MethodHandle handle;

    static void throughHandle() throws Throwable { handle.invokeExact(); }

    /** Tries the action in each frame on the way back from an overflow, until one has the room. */
    static void atTheBrink(Check.Action action) throws Throwable {
        try {
            atTheBrink(action);
        } catch (StackOverflowError e) {
            action.run();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        System.load(new File(DeepNesting.class.getResource("libDeepNesting.so").toURI()).getPath());
        Check.fails("initialiser", () -> Bottomless.value++);
        try {
            Bottomless.value++;
        } catch (NoClassDefFoundError e) {
            Check.show("afterwards", e.getMessage());
        }
        overflows("initialisers", DeepNesting::initializingNext);
        overflows("superclasses", i -> ClassWriter.concrete(ClassWriter.JAVA_8, name(i), name(i + 1)));
        overflows("superinterfaces", i -> ClassWriter.face(name(i), name(i + 1)));
        Check.fails("native", DeepNesting::bounce);
        handle = MethodHandles.lookup().findStatic(DeepNesting.class, "throughHandle", MethodType.methodType(void.class));
        Check.fails("method handle", DeepNesting::throughHandle);
        Check.fails("proxy", Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class},
            (proxy, method, none) -> proxy.hashCode())::hashCode);
        Check.fails("collection", () -> atTheBrink(System::gc));
        Check.fails("stack trace", () -> atTheBrink(() -> new Throwable().getStackTrace()));
        Check.fails("arrays", () -> atTheBrink(() -> java.lang.reflect.Array.newInstance(Chain.class, new int[255])));
    }
}
