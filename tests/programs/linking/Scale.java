// Linking classes with many members, and interfaces with very many paths between them.
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

public class Scale implements Op {
    static final String OBJECT = ClassWriter.OBJECT;

    static String named(String prefix, int number) { return prefix.concat(Integer.toString(number)); }

    /** Calls every method of an interface, and reads every field of its implementation. */
    static int members(int count) throws Exception {
        ClassWriter face = ClassWriter.face("Face"), wide = ClassWriter.concrete(52, "Wide", OBJECT, "Face");
        ClassWriter.Code user = ClassWriter.operator(52, "User").apply().construct("Wide").op(ASTORE, 0, ILOAD_1);
        for (int i = 0; i < count; i++) {
            face.method(PUBLIC | ABSTRACT, named("m", i), "()I");
            wide.constant(STATIC, named("m", i), 2).method(PUBLIC, named("m", i), "()I").op(ICONST_1, IRETURN);
            user.op(ALOAD_0).member(INVOKEINTERFACE, "Face", named("m", i), "()I").op(IADD)
                .member(GETSTATIC, "Wide", named("m", i), "I").op(IADD);
        }
        return new BytesLoader(face, wide, user.op(IRETURN).end()).<IntUnaryOperator>create("User").applyAsInt(0);
    }

    /** Each interface extends both of the layer below, so the paths to the bottom double with each layer. */
    static int diamonds(int layers) throws Exception {
        List<ClassWriter> classes = new ArrayList<>();
        String[] below = {};
        for (int i = 0; i < layers; i++) {
            String[] layer = {named("Left", i), named("Right", i)};
            for (String name : layer) classes.add(ClassWriter.face(name, below));
            below = layer;
        }
        classes.add(ClassWriter.concrete(52, "Base", OBJECT).constant(STATIC, "field", 7));
        classes.add(ClassWriter.concrete(52, "Heir", "Base", below));
        classes.add(ClassWriter.operator(52, "User").apply().construct("Heir").member(GETSTATIC, "Heir", "field", "I")
            .op(IRETURN).end());
        return new BytesLoader(classes.toArray(new ClassWriter[0])).<IntUnaryOperator>create("User").applyAsInt(0);
    }

    public static void main(String[] arguments) throws Exception {
        // More would be slow in the stress mode.
        Check.show("members", members(600));
        // HotSpot's own search for a field is exponential here, which limits the test.
        Check.show("diamonds", diamonds(20));
    }
}
