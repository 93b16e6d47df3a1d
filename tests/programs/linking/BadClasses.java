// Malformed and unverifiable classes get the right error.
import java.util.Arrays;
import java.util.function.UnaryOperator;

public class BadClasses implements Op {
    static ClassWriter bad() { return ClassWriter.concrete(ClassWriter.JAVA_8, "Bad", ClassWriter.OBJECT); }

    static void load(String label, byte[] bytes) {
        Check.fails(label, () -> new BytesLoader().add("Bad", bytes).initialize("Bad"));
    }

    static void verify(String label, String descriptor, UnaryOperator<ClassWriter.Code> body) {
        load(label, body.apply(bad().method(STATIC, "method", descriptor)).end().toBytes());
    }

    static byte[] changed(int position, int value) {
        byte[] bytes = bad().toBytes();
        bytes[position] = (byte) value;
        return bytes;
    }

    public static void main(String[] arguments) {
        byte[] good = bad().toBytes();
        load("good", good);
        load("magic", changed(0, 0));
        load("future version", changed(7, 200));
        load("pool tag", changed(10, 99));
        load("text", changed(13, 0));
        load("trailing byte", Arrays.copyOf(good, good.length + 1));
        for (int length = 0; length < good.length; length += 13) load("cut at " + length, Arrays.copyOf(good, length));
        load("duplicate field", bad().field(0, "f", "I").field(0, "f", "I").toBytes());
        load("field descriptor", bad().field(0, "f", "Q").toBytes());
        load("field name", bad().field(0, "a;b", "I").toBytes());
        load("field flags", bad().field(PUBLIC | PRIVATE, "f", "I").toBytes());
        load("no code", bad().method(0, "method", "()V").end().toBytes());
        load("abstract with code", bad().method(ABSTRACT, "method", "()V").op(RETURN).end().toBytes());
        load("final interface", new ClassWriter(52, INTERFACE | ABSTRACT | FINAL, "Bad", ClassWriter.OBJECT).toBytes());

        verify("underflow", "()V", code -> code.op(POP, RETURN));
        verify("overflow", "()V", code -> code.limits(1, 0).op(ICONST_0, ICONST_0, RETURN));
        verify("falls off", "()V", code -> code.op(NOP));
        verify("opcode", "()V", code -> code.op(0xEE, RETURN));
        verify("operand type", "()I", code -> code.op(FCONST_1, ICONST_1, IADD, IRETURN));
        verify("return type", "()I", code -> code.op(RETURN));
        verify("int as reference", "(I)Ljava/lang/Object;", code -> code.op(ALOAD_0, ARETURN));
        verify("unset local", "()I", code -> code.op(ILOAD_1, IRETURN));
        verify("local out of range", "()V", code -> code.op(ICONST_0, ISTORE, 9, RETURN));
        verify("half a long", "()V", code -> code.op(LCONST_1, POP, RETURN));
        verify("not assignable", "(Ljava/lang/Object;)Ljava/lang/String;", code -> code.op(ALOAD_0, ARETURN));
        verify("any class fits an interface", "(Ljava/lang/Object;)Ljava/lang/Runnable;", code ->
            code.op(ALOAD_0, ARETURN));
        verify("throws a string", "(Ljava/lang/String;)V", code -> code.op(ALOAD_0, ATHROW));
        verify("not an array", "(Ljava/lang/String;)I", code -> code.op(ALOAD_0, ARRAYLENGTH, IRETURN));
        verify("uninitialised", "()Ljava/lang/Object;", code -> code.type(NEW, "Bad").op(ARETURN));
        verify("no frame", "(I)V", code -> code.op(ILOAD_0).jump(IFEQ, "end").label("end").op(RETURN));
        verify("right frame", "(I)V", code -> code.op(ILOAD_0).jump(IFEQ, "end").label("end").op(RETURN)
            .stackMap(1, 4));
        verify("wrong frame", "(I)V", code -> code.op(ILOAD_0, ILOAD_0).jump(IFEQ, "end").label("end").op(RETURN)
            .stackMap(1, 5));
        verify("into an instruction", "()V", code -> code.op(GOTO, 0, 1));
        verify("jsr in a new class", "()V", code -> code.jump(JSR, "sub").label("sub").op(RETURN));
        load("no super call", bad().method(0, "<init>", "(I)V").op(RETURN).end().toBytes());
    }
}
