// What libraries rely on beyond the specification, and the edges of locking that compilers never produce.
// options: --add-opens java.base/java.lang=ALL-UNNAMED --add-opens java.base/jdk.internal.reflect=ALL-UNNAMED -XX:CompileCommand=quiet -XX:CompileCommand=exclude,Old::*
import java.io.PrintStream;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import sun.misc.Unsafe;

public class Reliances implements Op {
    static class Members {
        int zebra;
        static String apple;
        long mango;
        byte kiwi;
        void zulu() {}
        static void alpha() {}
        int mike(int i) { return i; }
    }

    static void order() throws Exception {
        Check.show("fields", Arrays.stream(Members.class.getDeclaredFields()).map(Field::getName).toArray());
        Method[] first = Members.class.getDeclaredMethods();
        Check.show("methods are stable", Arrays.equals(first, Members.class.getDeclaredMethods()), first.length);
    }

    /** As TypeTools does: the last method in a lambda's pool that is not its own has the lambda's parameter types. */
    static void lambdaTypes(Object lambda) throws Exception {
        Method getPool = Class.class.getDeclaredMethod("getConstantPool");
        getPool.setAccessible(true);
        Object pool = getPool.invoke(lambda.getClass());
        Method methodAt = pool.getClass().getMethod("getMethodAt", int.class);
        List<String> found = new ArrayList<>();
        for (int i = (int) pool.getClass().getMethod("getSize").invoke(pool) - 1; i > 0; i--) {
            try {
                if (methodAt.invoke(pool, i) instanceof Method method && method.getDeclaringClass() != lambda.getClass()) {
                    found.add(method.getReturnType().getSimpleName() + Arrays.toString(method.getParameterTypes()));
                }
            } catch (ReflectiveOperationException notAMethod) {
                // Any other sort of entry.
            }
        }
        Check.show("lambda's pool", found);
    }

    static final String SETTING = new String("original");
    static String setting() { return SETTING; }

    static void staticFinals(Unsafe unsafe) throws Throwable {
        Field field = Reliances.class.getDeclaredField("SETTING");
        unsafe.putObject(unsafe.staticFieldBase(field), unsafe.staticFieldOffset(field), "overwritten");
        Check.show("static final", setting());

        PrintStream real = System.out;
        Check.Step isReal = i -> System.out == real ? 1 : 0;
        Check.hot("System.out", isReal);
        System.setOut(new PrintStream(PrintStream.nullOutputStream()));
        long seen = isReal.run(0);
        System.setOut(real);
        Check.show("after setOut", seen);

        // An old class may assign its final fields anywhere. This one keeps each argument, and returns the last.
        // HotSpot's compilers fold the field all the same, so the options keep the class in its interpreter.
        ClassWriter old = ClassWriter.operator(ClassWriter.JAVA_8, "Old").field(Op.STATIC | Op.FINAL, "last", "I");
        old.apply().member(Op.GETSTATIC, "Old", "last", "I").op(Op.ILOAD_1).member(Op.PUTSTATIC, "Old", "last", "I").op(Op.IRETURN).end();
        java.util.function.IntUnaryOperator previous = new BytesLoader(old).create("Old");
        Check.hot("old final", previous::applyAsInt);
    }

    static void unaligned(Unsafe unsafe) {
        byte[] bytes = new byte[24];
        unsafe.putLong(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET + 3L, 0x0102030405060708L);
        Check.show("unaligned", unsafe.getInt(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET + 5L), bytes[3]);
    }

    /** HotSpot throws the error a little after the access, at the latest when it has blocked in a native method. */
    static void faults(String label, Check.Action access) {
        Check.fails(label, () -> {
            access.run();
            for (int i = 0; i < 5; i++) Thread.sleep(1);
        });
    }

    static long readAll(ByteBuffer buffer, int end) {
        long sum = 0;
        for (int at = 0; at < end; at += 8) sum += buffer.getLong(at);
        return sum;
    }

    static void truncatedFile() throws Throwable {
        try (FileChannel file = FileChannel.open(Path.of("mapped"), StandardOpenOption.CREATE, StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = file.map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16);
            buffer.putInt(8, 42);
            file.truncate(4096);
            faults("read", () -> buffer.getLong(8192));
            Check.hot("hot read", i -> readAll(buffer, 64));
            faults("compiled read", () -> readAll(buffer, 1 << 16));
            faults("write", () -> buffer.put(8192, (byte) 1));
            faults("copy out", () -> buffer.get(0, new byte[1 << 16]));
            faults("copy in", () -> buffer.put(8192, ByteBuffer.allocateDirect(512), 0, 512));
            faults("swapping copy", () -> buffer.order(ByteOrder.BIG_ENDIAN).asIntBuffer().get(new int[4096]));
            Check.show("what is left", buffer.getInt(8));
        }
    }

    @Name("example.Request") @Label("Request")
    static class Request extends Event { String path; }

    static void events() {
        Request event = new Request();
        event.begin();
        event.path = "/";
        event.end();
        event.commit();
        Check.show("event", event.isEnabled(), event.shouldCommit());
    }

    /** The code finds one lock in local 1 and another in local 2. */
    static void locking(String label, Consumer<ClassWriter.Code> body) throws Throwable {
        ClassWriter.Code code = ClassWriter.concrete(ClassWriter.JAVA_5, "Locker", ClassWriter.OBJECT,
            "java/util/function/BiConsumer").method(PUBLIC, "accept", "(Ljava/lang/Object;Ljava/lang/Object;)V");
        body.accept(code);
        BiConsumer<Object, Object> locker = new BytesLoader(code.op(RETURN).end()).create("Locker");
        Object one = new Object(), other = new Object();
        Check.fails(label, () -> locker.accept(one, other));
        Check.show("  still held", Thread.holdsLock(one), Thread.holdsLock(other));
        synchronized (one) {
            Check.fails("  with the caller's lock", () -> locker.accept(one, other));
            Check.show("  which is held", Thread.holdsLock(one));
        }
    }

    public static void main(String[] arguments) throws Throwable {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        order();
        lambdaTypes((Function<String, Integer>) text -> text.length());
        lambdaTypes((Function<Integer, String>) Integer::toHexString);
        staticFinals(unsafe);
        unaligned(unsafe);
        truncatedFile();
        events();

        locking("returns with a lock", code -> code.op(ALOAD_1, MONITORENTER));
        locking("throws with two", code -> code.op(ALOAD_1, MONITORENTER, ALOAD, 2, MONITORENTER, ACONST_NULL, ATHROW));
        locking("unlocks what it has not locked", code -> code.op(ALOAD_1, MONITOREXIT));
        locking("hand over hand", code -> code.op(ALOAD_1, MONITORENTER, ALOAD, 2, MONITORENTER, ALOAD_1, MONITOREXIT)
            .member(INVOKESTATIC, "java/lang/System", "gc", "()V").op(ALOAD, 2, MONITOREXIT));
        locking("catches the error of its return", code -> code.op(ALOAD_1, MONITORENTER)
            .label("start").op(RETURN).label("end").op(POP, ALOAD_1, MONITOREXIT).catchAll("start", "end", "end"));
    }
}
