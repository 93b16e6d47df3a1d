// jsr and ret in old class files, and loops that no Java source can express.
// options: -Xbatch
import java.util.function.IntUnaryOperator;

public class Subroutines implements Op {
    static ClassWriter.Code code(int version) {
        return ClassWriter.operator(version, "Old").apply();
    }

    static void run(String label, ClassWriter.Code code) throws Throwable {
        IntUnaryOperator operator = new BytesLoader(code.end()).create("Old");
        Check.hot(label, operator::applyAsInt);
    }

    public static void main(String[] arguments) throws Throwable {
        run("twice", code(45).jump(JSR, "triple").jump(JSR_W, "triple").op(ILOAD_1, IRETURN)
            .label("triple").op(ASTORE, 2, ILOAD_1, BIPUSH, 3, IMUL, ISTORE, 1, RET, 2));

        run("nested", code(46).limits(4, 300).jump(JSR, "outer").jump(JSR, "outer").op(ILOAD_1, IRETURN)
            .label("outer").op(ASTORE, 2, IINC, 1, 1).jump(JSR, "inner").op(RET, 2)
            .label("inner").wide(ASTORE, 299).op(ILOAD_1, DUP, IMUL, ISTORE, 1).wide(RET, 299));

        // Local 3 is an int at one call and a reference at the other.
        run("finally", code(48)
            .label("try").op(ILOAD_1, ILOAD_1, BIPUSH, 63, IAND, IDIV, ISTORE, 3).label("end")
            .jump(JSR, "finally").op(ILOAD, 3, ILOAD_1, IADD, IRETURN)
            .label("catch").op(ASTORE, 3).jump(JSR, "finally")
            .op(ALOAD, 3).type(INSTANCEOF, "java/lang/ArithmeticException").op(ILOAD_1, IADD, IRETURN)
            .label("finally").op(ASTORE, 2, IINC, 1, 100, RET, 2).catchAll("try", "end", "catch"));

        run("leaves by a jump", code(49).jump(JSR, "sub").op(IINC, 1, 7).label("out").op(ILOAD_1, IRETURN)
            .label("sub").op(ASTORE, 2, ILOAD_1, ICONST_1, IAND).jump(IFEQ, "out").op(RET, 2));

        run("loop with two entries", code(49).op(ICONST_0, ISTORE, 2, ILOAD_1, BIPUSH, 15, IAND, ISTORE, 3)
            .op(ILOAD_1, BIPUSH, 16, IAND).jump(IFEQ, "second")
            .label("first").op(IINC, 2, 3)
            .label("second").op(ILOAD_2, ICONST_2, IMUL, ISTORE, 2, IINC, 3, -1, ILOAD, 3).jump(IFGT, "first")
            .op(ILOAD_2, IRETURN));

        IntUnaryOperator sum = new BytesLoader(code(49).op(LCONST_1, ICONST_0)
            .label("loop").op(ILOAD_1, IADD, IINC, 1, -1, ILOAD_1).jump(IFGT, "loop")
            .op(DUP_X2, POP, L2I, IADD, IRETURN).end()).create("Old");
        Check.show("long loop over a full stack", sum.applyAsInt(3_000_000));
    }
}
