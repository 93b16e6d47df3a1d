import static java.util.stream.Collectors.*;

import java.util.*;
import java.util.stream.IntStream;

/** Stream pipelines. */
public class StreamsGroup {
    @Sizes({10, 10_000})
    public static Operation filterMapSum(int count) {
        List<String> words = Inputs.words(count);
        return () -> words.stream().filter(word -> word.length() > 4).mapToInt(String::length).map(n -> n * n).sum();
    }

    record Sale(String product, int region, int amount) {}

    @Sizes(5000)
    public static Operation grouping(int count) {
        int[] amounts = Inputs.ints(count, 1000);
        List<String> products = Inputs.words(50);
        List<Sale> sales = IntStream.range(0, count)
                .mapToObj(i -> new Sale(products.get(i % 50), i % 7, amounts[i])).toList();
        return () -> sales.stream()
                .filter(sale -> sale.amount() > 100)
                .collect(groupingBy(Sale::region, groupingBy(Sale::product, summingInt(Sale::amount))))
                .hashCode();
    }

    @Sizes(200)
    public static Operation flatMap(int count) {
        List<String> words = Inputs.words(count * 8);
        List<List<String>> lines = IntStream.range(0, count).mapToObj(i -> words.subList(8 * i, 8 * i + 8)).toList();
        return () -> lines.stream()
                .flatMap(List::stream).distinct().sorted().limit(100).collect(joining(",")).hashCode();
    }
}
