// What programs can see of lambdas, concatenation and records, whoever links them: members, conversions, serial forms
// and the order of calls.
import java.io.*;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

public class StandardBootstraps {
    interface Marker {}
    interface Source<T> { T get(); }
    interface TextSource { String get(); }
    interface Both extends Source<String>, TextSource {}
    interface Widening { double apply(byte b, char c, Integer i, Character d, long l); }
    interface Greeter {
        private String secret() { return "secret"; }
        static String plain() { return "plain"; }
        default Supplier<String> secretly() { return this::secret; }
    }

    static class Base {
        protected String name() { return "base"; }
        static String inherited() { return "inherited"; }
    }

    static class Derived extends Base {
        @Override protected String name() { return "derived"; }
        Supplier<String> parent() { return super::name; }
    }

    record Loud(String name) {
        @Override public boolean equals(Object other) { System.out.println("equals " + name); return true; }
        @Override public int hashCode() { System.out.println("hashCode " + name); return name.length(); }
        @Override public String toString() { System.out.println("toString " + name); return name.isEmpty() ? null : name; }
    }

    record Three(Loud a, Loud b, Loud c) {}
    record Every(boolean z, byte b, char c, short s, int i, long j, float f, double d, char[] none, Object o) {}
    record Empty() {}

    static float sum(long b, int c, double i, long d, float l) { return (float) (b + c + i + d + l); }

    @SuppressWarnings("unchecked")
    static <T> T anything(Object value) { return (T) value; }

    static void describe(Object lambda) {
        Class<?> type = lambda.getClass();
        var members = new TreeSet<String>();
        for (Field field : type.getDeclaredFields()) members.add(field.getModifiers() + " " + field.getType() + " " + field.getName());
        for (Method method : type.getDeclaredMethods()) {
            members.add(method.getModifiers() + " " + method.getReturnType() + " " + method.getName() + Arrays.toString(method.getParameterTypes()));
        }
        for (Constructor<?> maker : type.getDeclaredConstructors()) members.add(maker.getModifiers() + Arrays.toString(maker.getParameterTypes()));
        System.out.println(type.getName().replaceAll("\\d+/.*|/.*", "") + " " + type.getModifiers() + " " + type.isHidden() + " " + type.getNestHost()
                + " " + (type.getProtectionDomain() == StandardBootstraps.class.getProtectionDomain()) + Arrays.toString(type.getInterfaces()) + members);
    }

    static <T> T copy(T lambda) throws Exception {
        Method replace = lambda.getClass().getDeclaredMethod("writeReplace");
        replace.setAccessible(true);
        System.out.println((SerializedLambda) replace.invoke(lambda));
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) { out.writeObject(lambda); }
        return anything(new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject());
    }

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            System.out.println(e + " in " + e.getStackTrace()[0].getMethodName());
        }
    }

    static Runnable shared() { return () -> {}; }

    @SuppressWarnings({"unchecked", "rawtypes"})
    static void lambdas(long big, String text) throws Exception {
        describe(shared());
        System.out.println(shared() == shared());
        describe((Supplier<String> & Marker) () -> text + big);
        describe((Both) () -> text);
        describe((Runnable & Serializable) () -> {});
        System.out.println(((Source<String>) (Both) () -> text).get() + ((TextSource) (Both) () -> text).get());
        System.out.println(((Widening) StandardBootstraps::sum).apply((byte) -1, 'a', 1000, 'b', big));
        System.out.println(((Function<String, Object>) String::length).apply(text) + " " + ((Function<String, Comparable<Integer>>) String::length).apply(text));
        System.out.println(((ToLongFunction<Object>) StandardBootstraps::<Integer>anything).applyAsLong(7) + " " + ((Predicate<Object>) StandardBootstraps::anything).test(true));
        System.out.println(((IntFunction<long[]>) long[]::new).apply(3).length + " " + ((Function<String, StringBuilder>) StringBuilder::new).apply(text));
        System.out.println(((Function<int[], Object>) int[]::clone).apply(new int[2]).getClass() + " " + ((Function<List<?>, String>) List::toString).apply(List.of(1)));
        ((LongConsumer) Long::reverse).accept(big);
        System.out.println(new Greeter() {}.secretly().get() + ((Supplier<String>) Greeter::plain).get() + new Derived().parent().get()
                + ((Supplier<String>) Derived::inherited).get() + ((Function<Derived, String>) Base::name).apply(new Derived()));
        attempt(() -> ((Function) (Function<String, Integer>) String::length).apply(1));
        attempt(() -> ((Function<String, Integer>) String::length).apply(null));
        attempt(() -> ((Function<Integer, Integer>) Math::negateExact).apply(null));
        System.out.println(copy((Supplier<String> & Serializable) () -> text + big).get());
        System.out.println(copy((Function<String, Integer> & Serializable) String::length).apply(text));
        System.out.println(copy((Function<List<?>, Integer> & Serializable) List::size).apply(List.of(1, 2)));
        System.out.println(copy((Supplier<Object> & Serializable) ArrayList::new).get());
    }

    static void concatenation(byte b, short s, char c, long j, float f, double d, boolean z, String text, char[] none) {
        System.out.println(b + "\u0001" + s + "\u0002" + c + j + "\0" + f + d + z + text + none + Integer.MIN_VALUE);
        System.out.println("é" + text + "€".length() + c + ('€' + text).length() + (text + "€").length() + (c + "" + Long.MIN_VALUE));
        String empty = "", same = text + empty;
        System.out.println((same == text) + " " + same.equals(text) + " " + (empty + empty).isEmpty() + " " + ("" + text == text));
        System.out.println(new Loud("first") + "," + new Loud("") + new Loud("last"));
    }

    static void records() {
        Supplier<Three> three = () -> new Three(new Loud("a"), new Loud(""), new Loud("ccc"));
        System.out.println(three.get().equals(three.get()) + " " + three.get().hashCode() + " " + three.get());
        Function<Double, Every> every = d -> new Every(true, (byte) -2, '€', (short) -3, 4, 1L << 40, Float.NaN, d, null, List.of(1));
        System.out.println(every.apply(0.0) + " " + every.apply(0.0).hashCode() + " " + every.apply(0.0).equals(every.apply(0.0))
                + " " + every.apply(0.0).equals(every.apply(-0.0)) + " " + every.apply(0.0).equals(null) + " " + every.apply(0.0).equals("x"));
        System.out.println(new Empty() + " " + new Empty().hashCode() + " " + new Empty().equals(new Empty()));
    }

    public static void main(String[] args) throws Exception {
        lambdas(1L << 33, "text");
        concatenation((byte) -8, (short) -300, 'Ж', -1L << 50, 1e-7f, -0.0, false, "naïve", null);
        concatenation((byte) 0, (short) 0, 'x', 0, Float.NaN, 1e300, true, "", null);
        records();
    }
}
