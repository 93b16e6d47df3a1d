// Classes and members as reflection describes them, and reflective calls, conversions and access checks.
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

public class Reflection {
    protected static class Sample<T extends Comparable<T>> implements Cloneable, Runnable {
        private long zulu = 1;
        public static final String CONSTANT = "c";
        volatile Map<String, ? extends List<T>> alpha;
        transient byte mike;

        Sample() {}
        private Sample(long zulu) throws IllegalStateException { this.zulu = zulu; }
        public void run() { throw new IllegalStateException("inside"); }
        static double mixed(byte b, char c, long l, float f, String... rest) { return b + c + l + f + rest.length; }
        synchronized <U> T generic(final U[] values) throws Exception { return null; }
        native void unlinked();
    }

    static Object sorted(Object[] members) { return Arrays.stream(members).map(String::valueOf).sorted().toList(); }

    public static void main(String[] arguments) throws Throwable {
        class Local {}
        for (Class<?> c : List.of(Sample.class, Local.class, new Object() {}.getClass(), Map.Entry.class, int.class,
                void.class, int[][].class, Sample[].class)) {
            Check.show(c.getName(), c.getSimpleName(), c.getCanonicalName(), Modifier.toString(c.getModifiers()),
                c.getSuperclass(), c.getInterfaces(), c.getComponentType(), c.getDeclaringClass(),
                c.getEnclosingMethod(),
                c.getNestHost(), c.getModule().getName(), c.getClassLoader() == null, c.toGenericString());
        }
        Check.show("fields", (Object) Sample.class.getDeclaredFields());
        Check.show("methods", sorted(Sample.class.getDeclaredMethods()),
            sorted(Sample.class.getDeclaredConstructors()));
        Check.show("classes", sorted(Reflection.class.getDeclaredClasses()), sorted(Reflection.class.getNestMembers()));
        Method generic = Sample.class.getDeclaredMethod("generic", Object[].class);
        Check.show("generic", generic.toGenericString(), generic.getParameters(),
            Sample.class.getDeclaredField("alpha").getGenericType());

        Sample<?> sample = Sample.class.getDeclaredConstructor(long.class).newInstance(5);
        Method mixed = Sample.class.getDeclaredMethod("mixed", byte.class, char.class, long.class, float.class,
            String[].class);
        var zulu = Sample.class.getDeclaredField("zulu");
        Check.hot("invoke", 10_000, i -> (long) (double) mixed.invoke(null, (byte) i, 'a', i, (short) i,
            new String[i & 1]));
        Check.hot("field", 10_000, i -> { zulu.setInt(sample, i); return (Long) zulu.get(sample); });
        Check.show("virtual", Object.class.getMethod("toString").invoke(List.of(1)),
            CharSequence.class.getMethod("charAt", int.class).invoke("abc", 1));
        Check.fails("thrown", () -> Runnable.class.getMethod("run").invoke(sample));
        Check.fails("count", () -> mixed.invoke(null));
        Check.fails("narrowing", () -> mixed.invoke(null, 1, 'a', 1, 1, null));
        Check.fails("receiver", () -> generic.invoke("other", (Object) null));
        Check.fails("abstract", () -> Number.class.getConstructor().newInstance());
        Check.fails("private", () -> String.class.getDeclaredField("value").get(""));
        Check.fails("closed module", () -> String.class.getDeclaredField("value").setAccessible(true));
        Check.fails("final", () -> Sample.class.getField("CONSTANT").set(null, ""));
        Check.fails("native", sample::unlinked);
        for (String name : List.of("[[Ljava.lang.String;", "[I", "int", "java/lang/String", "[V", "[LAbsent;")) {
            Check.fails(name, () -> Class.forName(name));
        }

        Object longs = Array.newInstance(long.class, 2);
        Array.set(longs, 0, 'a');
        Array.setByte(longs, 1, (byte) -1);
        Check.show("arrays", longs, Array.getDouble(longs, 1), Array.getLength(longs),
            Array.newInstance(String.class, 1, 2));
        Check.fails("array narrowing", () -> Array.getInt(longs, 0));
        Check.fails("array bounds", () -> Array.get(longs, 2));
        Check.fails("array of void", () -> Array.newInstance(void.class, 1));
    }
}
