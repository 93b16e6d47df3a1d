// Every form of dup, pop and swap, wide locals and jumps, merges, and narrowing by the VM: code that javac does not write.
// options: -Xbatch
import java.util.function.IntUnaryOperator;

public class StackForms implements Op {
    /** Pushes values of the types in before, applies the opcode, and folds the types in after from the top. */
    static void shuffle(String name, int opcode, String before, String after) throws Throwable {
        ClassWriter.Code code = ClassWriter.operator(ClassWriter.JAVA_8, "Generated").apply();
        for (int i = 0; i < before.length(); i++) {
            code.op(ILOAD_1, BIPUSH, 3 + 2 * i, IMUL);
            switch (before.charAt(i)) {
                case 'J' -> code.op(I2L);
                case 'D' -> code.op(I2D);
                case 'F' -> code.op(I2F);
                case 'L' -> code.member(INVOKESTATIC, "java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;");
                default -> code.op(NOP);
            }
        }
        code.op(opcode, ICONST_0, ISTORE, 2);
        for (int i = after.length() - 1; i >= 0; i--) {
            switch (after.charAt(i)) {
                case 'J' -> code.op(L2I);
                case 'D' -> code.op(D2I);
                case 'F' -> code.op(F2I);
                case 'L' -> code.member(INVOKEVIRTUAL, "java/lang/Integer", "intValue", "()I");
                default -> code.op(NOP);
            }
            code.op(ILOAD_2, BIPUSH, 31, IMUL, IADD, ISTORE, 2);
        }
        run(name + " " + before, code.op(ILOAD_2, IRETURN));
    }

    static void run(String label, ClassWriter.Code code) throws Throwable {
        IntUnaryOperator operator = new BytesLoader(code.end()).create("Generated");
        Check.hot(label, operator::applyAsInt);
    }

    public static void main(String[] arguments) throws Throwable {
        shuffle("pop", POP, "IL", "I");
        shuffle("pop2", POP2, "JIF", "J");
        shuffle("pop2", POP2, "ID", "I");
        shuffle("swap", SWAP, "LF", "FL");
        shuffle("dup", DUP, "JF", "JFF");
        shuffle("dup_x1", DUP_X1, "IL", "LIL");
        shuffle("dup_x2", DUP_X2, "IFL", "LIFL");
        shuffle("dup_x2", DUP_X2, "JI", "IJI");
        shuffle("dup2", DUP2, "LI", "LILI");
        shuffle("dup2", DUP2, "D", "DD");
        shuffle("dup2_x1", DUP2_X1, "IFL", "FLIFL");
        shuffle("dup2_x1", DUP2_X1, "LJ", "JLJ");
        shuffle("dup2_x2", DUP2_X2, "IFLI", "LIIFLI");
        shuffle("dup2_x2", DUP2_X2, "ILD", "DILD");
        shuffle("dup2_x2", DUP2_X2, "JFL", "FLJFL");
        shuffle("dup2_x2", DUP2_X2, "JD", "DJD");

        run("wide", ClassWriter.operator(ClassWriter.JAVA_5, "Generated").apply().limits(6, 310)
            .op(ILOAD_1).wide(ISTORE, 256).wide(IINC, 256, -30000).op(ILOAD_1, I2L).wide(LSTORE, 300)
            .op(ILOAD_1, I2F).wide(FSTORE, 302).op(ILOAD_1, I2D).wide(DSTORE, 303).op(ALOAD_0).wide(ASTORE, 309)
            .jump(GOTO_W, "sum").label("end").op(IRETURN).label("sum")
            .wide(ILOAD, 256).wide(LLOAD, 300).op(L2I, IMUL).wide(FLOAD, 302).op(F2I, IADD).wide(DLOAD, 303)
                .op(D2I, IADD)
            .wide(ALOAD, 309).type(INSTANCEOF, "Generated").op(IADD).jump(GOTO_W, "end"));

        // Inference merges java.lang.Class, which this class file does not name.
        run("constant in a merge", ClassWriter.operator(ClassWriter.JAVA_5, "Generated").apply()
            .op(ILOAD_1).jump(IFEQ, "own").type(LDC_W, "Generated").jump(GOTO_W, "merge").label("own").op(ALOAD_0)
            .label("merge").type(INSTANCEOF, "Generated").op(IRETURN));

        run("load before store", ClassWriter.operator(ClassWriter.JAVA_8, "Generated").apply()
            .op(ILOAD_1, IINC, 1, 5, ILOAD_1, ICONST_2, ISTORE, 1, IMUL, ILOAD_1, IADD, IRETURN));

        for (String type : new String[] {"Z", "B", "C", "S"}) {
            ClassWriter writer = ClassWriter.operator(ClassWriter.JAVA_8, "Generated").field(0, "small", type);
            writer.method(STATIC, "narrow", "(I)" + type).op(ILOAD_0, IRETURN);
            run("narrow " + type, writer.apply()
                .op(ALOAD_0, ILOAD_1, BIPUSH, 7, IMUL).member(PUTFIELD, "Generated", "small", type)
                .op(ILOAD_1, BIPUSH, -5, IMUL).member(INVOKESTATIC, "Generated", "narrow", "(I)" + type)
                .op(ALOAD_0).member(GETFIELD, "Generated", "small", type).op(IADD, IRETURN));
        }
    }
}
