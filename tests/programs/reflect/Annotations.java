// Annotations in every position, dynamic proxies, and serialisation.
import java.io.*;
import java.lang.annotation.*;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;

public class Annotations {
    @Retention(RetentionPolicy.RUNTIME) @Inherited
    @interface Info {
        int number() default -1; long big() default 1L << 40; double real() default 0.5; float small() default 1.5f;
        String[] words() default {"a", "é"}; Class<?> type() default void.class;
        ElementType kind() default ElementType.FIELD; Tag tag() default @Tag("inner");
    }
    @Retention(RetentionPolicy.RUNTIME) @Target(ElementType.TYPE_USE) @interface Tag { String value(); }
    @interface Invisible {}

    @Info(number = 1, type = int[].class) @Invisible
    static class Base {
        @Info(number = 2) List<@Tag("element") String> field;
        @Info(number = 3) Base() {}
        @Info(number = 4) @Tag("result") int method(int plain, @Info(number = 5) int marked) { return 0; }
    }
    static class Derived extends Base {}
    record Point(@Info(number = 6) int x, String name) implements Serializable {}

    static class Saved extends Base implements Serializable {
        final List<Object> items = new ArrayList<>();
        transient int skipped = 3;
        static { System.out.println("Saved has an initialiser, which its serial version depends on"); }
    }

    public interface Service {
        long add(int a, long b);
        void fail() throws IOException;
        default String name() { return "default"; }
    }

    public static void main(String[] arguments) throws Throwable {
        Info info = Derived.class.getAnnotation(Info.class);
        Check.show("values", info.number(), info.big(), info.real(), info.small(), info.words(), info.type(),
            info.kind(),
            info.tag(), Base.class.getAnnotations().length);
        var field = Base.class.getDeclaredField("field");
        var method = Base.class.getDeclaredMethod("method", int.class, int.class);
        Check.show("positions", field.getAnnotation(Info.class).number(), method.getAnnotation(Info.class).number(),
            Base.class.getDeclaredConstructor().getAnnotation(Info.class).number(),
            ((Info) method.getParameterAnnotations()[1][0]).number(), field.getAnnotatedType(),
            method.getAnnotatedReturnType(), Point.class.getRecordComponents()[0].getAnnotation(Info.class).number());

        Service service = (Service) Proxy.newProxyInstance(Service.class.getClassLoader(),
            new Class<?>[] {Service.class},
            (proxy, called, values) -> switch (called.getName()) {
                case "add" -> (Integer) values[0] + (Long) values[1];
                case "name" -> java.lang.reflect.InvocationHandler.invokeDefault(proxy, called) + "!";
                default -> throw new IOException(called.getName());
            });
        Check.hot("proxy", i -> service.add(i, 1L << 33));
        Check.show("proxy", service.name(), Proxy.isProxyClass(service.getClass()));
        Check.fails("declared", service::fail);
        Check.fails("undeclared", service::toString);

        Saved saved = new Saved();
        saved.items.addAll(List.of(saved, new Point(1, "p"), new double[] {1.5}));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) { out.writeObject(saved); }
        Saved read = (Saved) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        Check.show("serialised", read.items.get(0) == read, read.items.get(1), read.items.get(2), read.skipped,
            ObjectStreamClass.lookup(Saved.class).getSerialVersionUID());
    }
}
