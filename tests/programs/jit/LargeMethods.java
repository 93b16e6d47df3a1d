// Methods that nest as deeply as their size allows give right results, whether the compiler takes them or declines.
// options: -Xbatch
import java.util.function.*;

public class LargeMethods implements Op {
    static final int SCALE = Integer.getInteger("scale", 1);

    static void run(String name, int depth, ObjIntConsumer<ClassWriter.Code> body) throws Throwable {
        ClassWriter writer = ClassWriter.operator(ClassWriter.JAVA_5, name);
        body.accept(writer.apply(), depth * SCALE);
        IntUnaryOperator operator = new BytesLoader(writer).create(name);
        Check.hot(name, 3000, operator::applyAsInt);
    }

    public static void main(String[] arguments) throws Throwable {
        run("Operands", 3000, (code, depth) -> {
            code.limits(depth + 1, 2).op(ILOAD_1);
            for (int i = 0; i < depth; i++) code.op(ILOAD_1);
            for (int i = 0; i < depth; i++) code.op(i % 2 == 0 ? IMUL : IADD);
            code.op(IRETURN);
        });
        run("Branches", 400, (code, depth) -> {
            for (int i = 0; i < depth; i++) code.op(IINC, 1, -1, ILOAD_1).jump(IFEQ, "end" + i);
            for (int i = depth - 1; i >= 0; i--) code.label("end" + i).op(IINC, 1, 3);
            code.op(ILOAD_1, IRETURN);
        });
        run("Loops", 100, (code, depth) -> {
            for (int i = 0; i < depth; i++) code.label("loop" + i).op(IINC, 1, 1);
            for (int i = depth - 1; i >= 0; i--) code.op(IINC, 1, 1, ILOAD_1).jump(IFLT, "loop" + i);
            code.op(ILOAD_1, IRETURN);
        });
        run("Handlers", 100, (code, depth) -> {
            code.label("start").op(ICONST_1, ILOAD_1, BIPUSH, 63, IAND, IDIV, IRETURN);
            for (int i = 0; i < depth; i++) {
                code.label("handler" + i).op(IINC, 1, 1, ATHROW).catchAll("start", "handler" + i, "handler" + i);
            }
            code.label("last").op(POP, ILOAD_1, IRETURN).catchAll("start", "last", "last");
        });
        run("Objects", 300, (code, depth) -> {
            String box = "java/util/concurrent/atomic/AtomicReference";
            code.limits(4, 2).op(ACONST_NULL);
            for (int i = 0; i < depth; i++) {
                code.type(NEW, box).op(DUP_X1, SWAP).member(INVOKESPECIAL, box, "<init>", "(Ljava/lang/Object;)V");
            }
            code.op(ILOAD_1, SIPUSH, 3, 231, SWAP, ICONST_1, IADD, IDIV).jump(IFEQ, "late").op(ICONST_0, IRETURN);
            code.label("late").type(INSTANCEOF, box).op(IRETURN);
        });
    }
}
