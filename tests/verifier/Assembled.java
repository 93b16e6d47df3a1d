import java.util.Map;
import java.util.TreeMap;

/** Classes that javac cannot produce, by what they show. */
final class Assembled implements Op {
    private static final String OBJECT = ClassWriter.OBJECT, STRING = "java/lang/String", NUMBER = "java/lang/Number";
    private static final int ALOAD_1 = 43, IF_ACMPEQ = 165, MONITORENTER = 194, IFNULL = 198;
    private static final int TOP = 0, INTEGER = 1, UNINITIALIZED_THIS = 6, FULL_FRAME = 255;

    private static ClassWriter.Code method(int version, String descriptor) {
        return new ClassWriter(version, PUBLIC | SUPER, "Assembled", OBJECT).method(STATIC, "run", descriptor)
            .limits(4, 6);
    }

    private static ClassWriter.Code constructor(int version) {
        return new ClassWriter(version, PUBLIC | SUPER, "Assembled", OBJECT).field(0, "self", "LAssembled;")
            .method(0, "<init>", "(I)V");
    }

    private static ClassWriter.Code callSuper(ClassWriter.Code code) {
        return code.op(ALOAD_0).member(INVOKESPECIAL, OBJECT, "<init>", "()V");
    }

    /** Subroutines as old compilers wrote them, and as they might have. */
    static Map<String, ClassWriter> valid() {
        Map<String, ClassWriter> all = new TreeMap<>();
        all.put("twice", method(45, "(I)I").jump(JSR, "sub").jump(JSR_W, "sub").op(ILOAD_0, IRETURN)
            .label("sub").op(ASTORE, 2, ILOAD_0, BIPUSH, 3, IMUL, ISTORE, 0, RET, 2).end());
        all.put("nested", method(46, "(I)I").jump(JSR, "outer").jump(JSR, "outer").op(ILOAD_0, IRETURN)
            .label("outer").op(ASTORE, 2, IINC, 0, 1).jump(JSR, "inner").op(RET, 2)
            .label("inner").wide(ASTORE, 3).op(ILOAD_0, DUP, IMUL, ISTORE, 1).wide(RET, 3).end());
        for (int version : new int[] {47, 50}) {
            all.put("finally" + version, method(version, "(ILjava/lang/String;)J")
                .label("try").op(ALOAD, 1).member(INVOKEVIRTUAL, STRING, "length", "()I").op(I2L, LSTORE, 3)
                .label("end")
                .jump(JSR, "finally").op(LLOAD, 3, IRETURN + 1)
                .label("catch").op(ASTORE, 3).jump(JSR, "finally").op(ALOAD, 3, ATHROW)
                .label("finally").op(ASTORE, 2, ILOAD, 0).jump(IFEQ, "out").op(ACONST_NULL, ASTORE, 1)
                .label("out").op(RET, 2).catchAll("try", "end", "catch").end());
        }
        all.put("continues", method(48, "(I)I").label("loop").op(IINC, 0, -1).jump(JSR, "sub").op(ILOAD_0, IRETURN)
            .label("sub").op(ASTORE, 2, ILOAD, 0).jump(IFGT, "loop").op(RET, 2).end());
        all.put("catches inside", method(49, "(ILjava/lang/Object;)V").op(ALOAD, 1, MONITORENTER).jump(JSR, "sub")
            .op(FCONST_1, FSTORE, 4).jump(JSR, "sub").op(FLOAD, 4, POP, RETURN)
            .label("sub").op(ASTORE, 2).label("try").construct(OBJECT).op(ASTORE, 1).label("end").jump(GOTO, "out")
            .label("catch").op(ASTORE, 3).label("out").op(RET, 2).catchAll("try", "end", "catch").end());
        all.put("returns through two", method(49, "(I)I").op(ILOAD, 0).jump(JSR, "outer").op(IRETURN)
            .label("outer").op(ASTORE, 1).jump(JSR, "inner").op(ICONST_0, IRETURN)
            .label("inner").op(ASTORE, 2, ILOAD, 0).jump(IFEQ, "far").op(RET, 2).label("far").op(RET, 1).end());
        all.put("reuses the outer address's local", method(49, "(I)I").jump(JSR, "outer").op(ILOAD_0, IRETURN)
            .label("outer").op(ASTORE, 1).jump(JSR, "inner").op(ICONST_0, IRETURN)
            .label("inner").op(IINC, 0, 1, ASTORE, 1, RET, 1).end());
        all.put("stores the outer address late", method(49, "(I)I").jump(JSR, "outer").op(ILOAD_0, IRETURN)
            .label("outer").jump(JSR, "inner").op(ICONST_0, IRETURN)
            .label("inner").op(ASTORE, 2, ASTORE, 1, RET, 1).end());
        all.put("stores both addresses later", method(49, "(I)I").jump(JSR, "outer").op(ILOAD_0, IRETURN)
            .label("outer").jump(JSR, "inner").op(ICONST_0, IRETURN)
            .label("inner").op(IINC, 0, 1, ASTORE, 1, ASTORE, 1, RET, 1).end());
        all.put("merges callers", method(49, "(Ljava/lang/Integer;Ljava/lang/Long;)Ljava/lang/Number;")
            .op(ALOAD, 0, ASTORE, 3).jump(JSR, "sub").op(ALOAD, 1, ASTORE, 3).jump(JSR, "sub").op(ALOAD, 3, ARETURN)
            .label("sub").op(ASTORE, 2, ALOAD, 3).member(INVOKEVIRTUAL, NUMBER, "intValue", "()I").op(POP, RET, 2)
            .end());
        all.put("in a constructor", callSuper(constructor(48)).jump(JSR, "sub").type(NEW, OBJECT)
            .op(DUP, ASTORE, 3).member(INVOKESPECIAL, OBJECT, "<init>", "()V").op(ALOAD, 3, POP, RETURN)
            .label("sub").op(ASTORE, 2, IINC, 1, 1, RET, 2).end());
        for (int version : new int[] {49, 52}) {
            all.put("shuffles" + version, method(version, "(IJ)I").limits(10, 3)
                .op(ILOAD_0, LLOAD, 1, DUP2_X1, DUP2, DUP2_X2, POP2, POP2, L2I, SWAP, DUP_X1, POP2, DUP_X2, POP, POP2)
                .op(FCONST_1, DUP2, F2I, DUP2_X1, IADD, IRETURN).end());
        }
        return all;
    }

    /** Where HotSpot's two verifiers differ from each other or from the specification. Not all are valid. */
    static Map<String, ClassWriter> edgeCases() {
        Map<String, ClassWriter> all = new TreeMap<>();
        for (int version : new int[] {49, 50, 52}) {
            all.put("stores this early" + version, callSuper(constructor(version).op(ALOAD_0, ALOAD_0)
                .member(PUTFIELD, "Assembled", "self", "LAssembled;")).op(RETURN).end());
            all.put("locks this early" + version, callSuper(constructor(version).op(ALOAD_0, MONITORENTER))
                .op(RETURN).end());
            all.put("compares this early" + version, callSuper(constructor(version).op(ALOAD_0, ALOAD_0)
                .jump(IF_ACMPEQ, "next").label("next")).op(RETURN).stackMap(1, 5).end());
            all.put("loops before super" + version, callSuper(constructor(version).label("loop").op(ILOAD_1)
                .jump(IFEQ, "loop")).op(RETURN).stackMap(1, 0).end());
            all.put("loops with a new object" + version, method(version, "(I)V").type(NEW, OBJECT).label("loop")
                .op(ILOAD_0).jump(IFEQ, "loop").op(RETURN).stackMap(1, 67, 8, 0, 0).end());
            all.put("catches at the start" + version, method(version, "()V").label("start").op(RETURN).label("end")
                .catchAll("start", "end", "start").end());
            all.put("dead frame with this" + version, method(version, "()V").op(RETURN, RETURN)
                .stackMap(1, 65, UNINITIALIZED_THIS).end());
            all.put("unreadable item after a misfit" + version, method(version, "()V").op(RETURN, RETURN)
                .stackMap(1, FULL_FRAME, 0, 1, 0, 2, 8, 0, 0, 7, 0, 0, 0, 0).end());
            all.put("array as interface" + version, method(version, "([I)Ljava/lang/Runnable;").op(ALOAD_0, ARETURN)
                .end());
            all.put("field of an array" + version, method(version, "()I").member(GETSTATIC, "[I", "length", "I")
                .op(IRETURN).end());
            all.put("super call in an interface" + version, new ClassWriter(version, INTERFACE | ABSTRACT, "Assembled", OBJECT)
                .method(STATIC, "<clinit>", "()V").op(ACONST_NULL).member(INVOKESPECIAL, OBJECT, "notify", "()V")
                .op(RETURN).end());
            all.put("largest frame" + version, method(version, "(I)I").limits(0xffff, 0xffff).op(ILOAD_0)
                .wide(ISTORE, 0xfffe).wide(ILOAD, 0xfffe).op(IRETURN).end());
            all.put("top on the stack" + version, method(version, "()I").op(FCONST_1, ICONST_1).jump(GOTO, "next")
                .label("next").op(IRETURN).stackMap(1, FULL_FRAME, 0, 5, 0, 0, 0, 2, TOP, INTEGER).end());
        }
        all.put("two returns", method(49, "(I)V").jump(JSR, "sub").op(RETURN)
            .label("sub").op(ASTORE, 1, ILOAD_0).jump(IFEQ, "other").op(RET, 1).label("other").op(RET, 1).end());
        all.put("new object across a call", method(49, "()V").type(NEW, OBJECT).jump(JSR, "sub")
            .member(INVOKESPECIAL, OBJECT, "<init>", "()V").op(RETURN).label("sub").op(ASTORE, 1, RET, 1).end());
        all.put("callers differ in height", method(49, "()V").jump(JSR, "sub").op(ICONST_0).jump(JSR, "sub").op(RETURN)
            .label("sub").op(ASTORE, 1, RET, 1).end());
        all.put("reads what callers differ in", method(49, "(Ljava/lang/String;Ljava/lang/Long;)Ljava/lang/Long;")
            .jump(JSR, "sub").op(ALOAD_1, ASTORE, 0).jump(JSR, "sub").op(ALOAD_0, ARETURN)
            .label("sub").op(ASTORE, 2, ALOAD_0).jump(IFNULL, "out").label("out").op(RET, 2).end());
        return all;
    }
}
