import java.util.*;

/** The collections of java.util. */
public class CollectionsGroup {
    @Sizes({20, 100_000})
    public static Operation wordCount(int count) {
        List<String> words = Inputs.words(count);
        return () -> {
            Map<String, Integer> counts = new HashMap<>();
            for (String word : words) counts.merge(word, 1, Integer::sum);
            long score = 0;
            for (var entry : counts.entrySet()) score += entry.getKey().length() * entry.getValue() + 1;
            return score;
        };
    }

    record Cell(int x, int y) {}

    @Sizes(40)
    public static Operation breadthFirst(int side) {
        Set<Cell> walls = new HashSet<>();
        for (int n : Inputs.ints(side * side / 5, side * side)) walls.add(new Cell(n / side, n % side));
        return () -> {
            Cell start = new Cell(side / 2, side / 2);
            Map<Cell, Integer> distances = new HashMap<>(Map.of(start, 0));
            Deque<Cell> queue = new ArrayDeque<>(List.of(start));
            long total = 0;
            while (!queue.isEmpty()) {
                Cell cell = queue.remove();
                int x = cell.x(), y = cell.y(), distance = distances.get(cell);
                total += distance;
                var around = List.of(new Cell(x + 1, y), new Cell(x - 1, y), new Cell(x, y + 1), new Cell(x, y - 1));
                for (Cell next : around) {
                    boolean inside = next.x() >= 0 && next.x() < side && next.y() >= 0 && next.y() < side;
                    if (!inside || walls.contains(next)) continue;
                    if (distances.putIfAbsent(next, distance + 1) == null) queue.add(next);
                }
            }
            return total;
        };
    }

    @Sizes(5000)
    public static Operation treeMap(int count) {
        int[] prices = Inputs.ints(count, 10 * count);
        return () -> {
            var offers = new TreeMap<Integer, Integer>();
            long matched = 0;
            for (int i = 0; i < count; i++) {
                Integer best = i % 3 == 2 ? offers.floorKey(prices[i]) : null;
                if (best == null) offers.put(prices[i], i);
                else matched += offers.remove(best);
            }
            return matched + offers.size();
        };
    }

    @Sizes(5000)
    public static Operation lruCache(int count) {
        List<String> keys = Inputs.words(count);
        return () -> {
            Map<String, Integer> cache = new LinkedHashMap<>(16, 0.75f, true) {
                @Override
                protected boolean removeEldestEntry(Map.Entry<String, Integer> eldest) { return size() > 256; }
            };
            long sum = 0;
            for (String key : keys) sum += cache.computeIfAbsent(key, String::length);
            return sum + cache.keySet().iterator().next().hashCode();
        };
    }

    @Sizes({10, 10_000})
    public static Operation arrayList(int count) {
        List<String> words = Inputs.words(count);
        return () -> {
            List<String> kept = new ArrayList<>();
            for (String word : words) if (word.length() > 3) kept.add(word);
            kept.removeIf(word -> word.charAt(0) == 'a');
            Collections.reverse(kept);
            return kept.hashCode();
        };
    }

    record Task(int due, int id) {}

    @Sizes(2000)
    public static Operation priorityQueue(int count) {
        int[] times = Inputs.ints(count, 1_000_000);
        return () -> {
            var queue = new PriorityQueue<>(Comparator.comparingInt(Task::due));
            for (int id = 0; id < count; id++) queue.add(new Task(times[id], id));
            long order = 0;
            while (!queue.isEmpty()) order = 31 * order + queue.poll().id();
            return order;
        };
    }
}
