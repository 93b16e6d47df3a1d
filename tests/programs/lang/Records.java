// Records, sealed types and enums, and what reflection says of them.
// options: -ea
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;

public class Records {
    sealed interface Shape permits Circle, Label {}
    record Circle(double radius, long id, boolean filled) implements Shape {
        Circle { assert radius >= 0 : "negative radius"; }
    }
    record Label<T>(T text, char mark, List<String> tags) implements Shape {}

    enum Operation {
        ADD { int apply(int a, int b) { return a + b; } },
        MULTIPLY { int apply(int a, int b) { return a * b; } };

        abstract int apply(int a, int b);
    }

    public static void main(String[] arguments) throws Throwable {
        Check.show("text", new Circle(1.5, -1, true), new Label<>(null, 'é', List.of("a")));
        Check.hot("hash and equals", i -> new Circle(i, i * 3L, i % 2 == 0).hashCode()
            + (new Label<>(i & 3, 'x', null).equals(new Label<>(i & 1, 'x', null)) ? 1 : 0));
        Check.attempt("assertion", () -> new Circle(-1, 0, false));
        Check.show("assertion status", Records.class.desiredAssertionStatus(), String.class.desiredAssertionStatus());
        for (var component : Label.class.getRecordComponents()) {
            Check.show("component", component, component.getGenericType(), component.getAccessor());
        }
        Check.show("sealed", Shape.class.isSealed(), Shape.class.getPermittedSubclasses(), Circle.class.isRecord(),
            Records.class.getRecordComponents(), Circle.class.getPermittedSubclasses());
        var radius = Circle.class.getDeclaredField("radius");
        radius.setAccessible(true);
        Check.fails("record fields are final", () -> radius.set(new Circle(1, 1, true), 2.0));
        Check.fails("not permitted", () -> new BytesLoader(
            ClassWriter.concrete(61, "Square", ClassWriter.OBJECT, "java/lang/constant/ConstantDesc"))
                .initialize("Square"));

        Check.hot("enum", i -> Operation.values()[i & 1].apply(i, 3));
        EnumMap<Operation, Integer> map = new EnumMap<>(Operation.class);
        map.put(Operation.valueOf("MULTIPLY"), 2);
        Check.show("enum", map, EnumSet.allOf(Operation.class), Operation.ADD.getClass().isEnum(),
            Operation.ADD.getDeclaringClass());
    }
}
