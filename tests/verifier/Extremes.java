import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** Valid methods that grow in two ways at once, so that an analysis which multiplies them shows. */
final class Extremes implements Op {
    private static final int TABLESWITCH = 170, INTEGER = 1, FULL_FRAME = 255;

    /** `size` is about the length of the code, and is also max_locals and max_stack; at most 65,535. */
    static Map<String, ClassWriter> ofSize(int size) {
        Map<String, ClassWriter> all = new LinkedHashMap<>();
        for (int version : new int[] {ClassWriter.JAVA_5, ClassWriter.JAVA_8}) {
            String how = version == ClassWriter.JAVA_5 ? ", inferred" : ", declared";
            all.put("blocks and locals" + how, blocksAndLocals(method(version, size), size));
            all.put("handlers and locals" + how, handlers(method(version, size), size));
            all.put("switch and locals" + how, wideSwitch(method(version, size), size));
            all.put("deep stack" + how, deepStack(method(version, size), size));
        }
        all.put("subroutine calls", subroutineCalls(method(ClassWriter.JAVA_5, size), size));
        return all;
    }

    private static ClassWriter.Code method(int version, int size) {
        return new ClassWriter(version, PUBLIC | SUPER, "Extreme", ClassWriter.OBJECT)
            .method(PUBLIC | STATIC, "run", "(I)I").limits(size, size);
    }

    /** A frame in which the first `locals` are ints, and then `more` like it, each `spacing` bytes after the last. */
    private static void frames(ClassWriter.Code code, int first, int locals, int more, int spacing) {
        int[] table = new int[7 + locals + more];
        System.arraycopy(new int[] {FULL_FRAME, first >> 8, first, locals >> 8, locals}, 0, table, 0, 5);
        Arrays.fill(table, 5, 5 + locals, INTEGER);
        Arrays.fill(table, 7 + locals, table.length, spacing - 1);
        code.stackMap(1 + more, table);
    }

    /** Five bytes for each. */
    private static void setLocals(ClassWriter.Code code, int count) {
        for (int slot = 0; slot < count; slot++) code.op(ILOAD_0).wide(ISTORE, slot);
    }

    private static ClassWriter blocksAndLocals(ClassWriter.Code code, int size) {
        int locals = size / 10, blocks = size / 19;
        setLocals(code, locals);
        for (int i = 0; i < blocks; i++) code.op(ILOAD_0).wide(ISTORE, size - 1 - i).op(ILOAD_0, IFEQ, 0, 3);
        frames(code, 5 * locals + 9, locals, blocks - 1, 9);
        return code.wide(ILOAD, locals - 1).op(IRETURN).end();
    }

    private static ClassWriter handlers(ClassWriter.Code code, int size) {
        int count = size / 6;
        for (int i = 0; i < count; i++) {
            code.label("try" + i).op(ILOAD_0).wide(ISTORE, 6 * i).catchAll("try" + i, "try" + (i + 1), "catch");
        }
        code.label("try" + count).op(ILOAD_0, IRETURN).label("catch").op(POP, ICONST_0, IRETURN);
        // The class's superclass, Object, is the fourth constant.
        int offset = 5 * count + 2;
        return code.stackMap(1, FULL_FRAME, offset >> 8, offset, 0, 0, 0, 1, 7, 0, 4).end();
    }

    private static ClassWriter wideSwitch(ClassWriter.Code code, int size) {
        int locals = size / 40 * 4, cases = size / 13, length = 15 + 4 * cases;
        setLocals(code, locals);
        code.op(ILOAD_0, TABLESWITCH, 0, 0).op(int32(length)).op(int32(0)).op(int32(cases - 1));
        for (int i = 0; i < cases; i++) code.op(int32(length + 2 * i));
        for (int i = 0; i < cases; i++) code.op(ILOAD_0, IRETURN);
        frames(code, 5 * locals + 1 + length, locals, cases - 1, 2);
        return code.end();
    }

    private static ClassWriter deepStack(ClassWriter.Code code, int size) {
        int depth = size / 2 - 1;
        for (int i = 0; i < depth; i++) code.op(ILOAD_0);
        for (int i = 1; i < depth; i++) code.op(IADD);
        return code.op(IRETURN).end();
    }

    private static ClassWriter subroutineCalls(ClassWriter.Code code, int size) {
        for (int i = 0; i < size / 24; i++) code.jump(JSR_W, "sub");
        return code.op(ILOAD_0, IRETURN).label("sub").wide(ASTORE, size - 1).op(IINC, 0, 1).wide(RET, size - 1).end();
    }

    private static int[] int32(int value) {
        return new int[] {value >> 24, value >> 16, value >> 8, value};
    }
}
