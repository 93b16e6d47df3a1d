// Lambdas, method references, string concatenation and streams.
// options: -Xbatch
import java.io.*;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

public class Lambdas {
    interface Marker {}
    interface Source<T> { T get(); }
    interface Text { String get(); }
    interface Both extends Source<String>, Text {}

    int offset = 3;
    IntUnaryOperator adder(long wide, double real) { return n -> (int) (n + offset + wide + real); }
    static Runnable stateless() { return () -> {}; }

    public static void main(String[] arguments) throws Throwable {
        Lambdas self = new Lambdas();
        Check.hot("capturing", i -> self.adder(i * 3L, i / 2.0).andThen(Math::negateExact).applyAsInt(i));
        Function<Integer, Long> widening = Long::valueOf;
        ToIntFunction<String> unbound = String::length;
        IntFunction<int[]> array = int[]::new;
        Supplier<List<String>> constructor = ArrayList::new;
        Check.hot("references", i -> widening.apply(i) + unbound.applyAsInt("four") + array.apply(i & 3).length
            + constructor.get().size());
        Both both = () -> "bridged";
        Runnable marked = (Runnable & Marker) () -> {};
        Check.show("shape", ((Source<?>) both).get(), ((Text) both).get(), marked instanceof Marker,
            stateless() == stateless(), marked.getClass().isHidden(), marked.getClass().isSynthetic(),
            marked.getClass().getNestHost());
        @SuppressWarnings({"unchecked", "rawtypes"})
        Check.Action polluted = () -> ((ToIntFunction) unbound).applyAsInt(1);
        Check.fails("checked argument", polluted);

        String captured = "captured";
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) { out.writeObject((Supplier<String> & Serializable) () ->
            captured); }
        Check.show("serialised", ((Supplier<?>) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray()))
            .readObject()).get());

        Object nothing = null, odd = new Object() { @Override public String toString() { return null; } };
        Check.hot("concatenation", 10_000, i -> ("i=" + i + (char) ('a' + i % 600) + (long) i * i + (i > 9))
            .hashCode());
        byte b = -1; short s = 2; float f = 0.25f; double d = -0.0;
        System.out.println("\1" + b + "\2" + s + f + d + nothing + odd + '世' + captured);

        Check.show("streams", IntStream.range(0, 10_000).boxed().filter(n -> n % 3 != 0)
            .collect(Collectors.groupingBy(n -> n % 5, TreeMap::new, Collectors.summingLong(n -> n))),
            Stream.of("pear", "fig", "apple").flatMap(word -> word.chars().mapToObj(Character::toString)).distinct()
                .sorted(Comparator.reverseOrder()).collect(Collectors.joining()),
            LongStream.rangeClosed(1, 50_000).parallel().map(n -> n * n).sum());

        // The flags of a lambda's body, private static synthetic, get ACC_VARARGS too.
        String file = new String(BytesLoader.bytesOf("Lambdas$Varied"), "ISO-8859-1");
        byte[] varied = file.replace("\u0010\n", "\u0010\u008a").getBytes("ISO-8859-1");
        Supplier<?> maker = new BytesLoader().add("Lambdas$Varied", varied).create("Lambdas$Varied");
        Check.attempt("variable arity without an array", () -> maker.get() != null);
    }

    public static class Varied implements Supplier<Object> {
        public Object get() { return (IntSupplier) () -> 1; }
    }
}
