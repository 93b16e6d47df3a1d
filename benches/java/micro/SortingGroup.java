import java.util.*;

/** The library's sorts, and one written out. */
public class SortingGroup {
    @Sizes({40, 50_000})
    public static Operation ints(int count) {
        int[] numbers = Inputs.ints(count, Integer.MAX_VALUE);
        return () -> {
            int[] sorted = numbers.clone();
            Arrays.sort(sorted);
            return sorted[count / 3] ^ sorted[count / 2];
        };
    }

    record Person(String name, int age) {}

    @Sizes(5000)
    public static Operation byComparator(int count) {
        List<Person> people = Inputs.words(count).stream().map(name -> new Person(name, name.hashCode() & 63)).toList();
        return () -> {
            List<Person> sorted = new ArrayList<>(people);
            sorted.sort(Comparator.comparingInt(Person::age).reversed().thenComparing(Person::name));
            return sorted.get(count / 2).name().hashCode();
        };
    }

    static void quicksort(int[] values, int low, int high) {
        if (low >= high) return;
        int pivot = values[(low + high) >>> 1], i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot) i++;
            while (values[j] > pivot) j--;
            if (i > j) break;
            int swapped = values[i];
            values[i++] = values[j];
            values[j--] = swapped;
        }
        quicksort(values, low, j);
        quicksort(values, i, high);
    }

    @Sizes(10_000)
    public static Operation quicksort(int count) {
        int[] numbers = Inputs.ints(count, 1_000_000);
        return () -> {
            int[] sorted = numbers.clone();
            quicksort(sorted, 0, count - 1);
            return sorted[count / 3] ^ sorted[count / 2];
        };
    }
}
