import java.time.*;
import java.time.temporal.ChronoUnit;
import java.util.*;
import java.util.function.Consumer;

/** Small whole tasks, each of which mixes several kinds of work. */
public class TasksGroup {
    static final class JsonReader {
        private final String text;
        private int position;

        JsonReader(String text) { this.text = text; }

        private char peek() {
            while (Character.isWhitespace(text.charAt(position))) position++;
            return text.charAt(position);
        }

        private boolean accept(char wanted) {
            if (peek() != wanted) return false;
            position++;
            return true;
        }

        Object value() {
            if (accept('{')) {
                Map<Object, Object> members = new LinkedHashMap<>();
                do {
                    Object key = value();
                    if (!accept(':')) throw new IllegalArgumentException("no colon at " + position);
                    members.put(key, value());
                } while (accept(','));
                accept('}');
                return members;
            }
            if (accept('[')) {
                List<Object> elements = new ArrayList<>();
                do elements.add(value()); while (accept(','));
                accept(']');
                return elements;
            }
            if (accept('"')) {
                var string = new StringBuilder();
                for (char c; (c = text.charAt(position++)) != '"'; ) string.append(c == '\\' ? text.charAt(position++) : c);
                return string.toString();
            }
            int start = position;
            while (Character.isDigit(text.charAt(position))) position++;
            return Long.valueOf(text.substring(start, position));
        }
    }

    @Sizes(100)
    public static Operation parseJson(int count) {
        var document = new StringJoiner(", ", "[", "]");
        for (String word : Inputs.words(count)) {
            document.add("{\"name\": \"%s\", \"stock\": %d, \"sizes\": [1, 20, %d]}"
                    .formatted(word, word.hashCode() & 0xffff, word.length()));
        }
        String text = document.toString();
        return () -> new JsonReader(text).value().hashCode();
    }

    record Road(int to, int length) {}

    record Visit(int town, long distance) implements Comparable<Visit> {
        public int compareTo(Visit other) { return Long.compare(distance, other.distance); }
    }

    @Sizes(2000)
    public static Operation shortestPaths(int towns) {
        var random = new Random(4);
        List<List<Road>> roads = new ArrayList<>();
        for (int town = 0; town < towns; town++) {
            roads.add(new ArrayList<>());
            for (int i = 0; i < 5; i++) roads.get(town).add(new Road(random.nextInt(towns), 1 + random.nextInt(100)));
        }
        return () -> {
            long[] best = new long[towns];
            Arrays.fill(best, Long.MAX_VALUE);
            best[0] = 0;
            Queue<Visit> open = new PriorityQueue<>(List.of(new Visit(0, 0)));
            while (!open.isEmpty()) {
                Visit visit = open.poll();
                if (visit.distance() > best[visit.town()]) continue;
                for (Road road : roads.get(visit.town())) {
                    long distance = visit.distance() + road.length();
                    if (distance >= best[road.to()]) continue;
                    best[road.to()] = distance;
                    open.add(new Visit(road.to(), distance));
                }
            }
            return Arrays.hashCode(best);
        };
    }

    static boolean[][] nextGeneration(boolean[][] cells) {
        int height = cells.length, width = cells[0].length;
        boolean[][] next = new boolean[height][width];
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                int neighbours = 0;
                for (int dy = -1; dy <= 1; dy++) {
                    for (int dx = -1; dx <= 1; dx++) {
                        if ((dx != 0 || dy != 0) && cells[(y + dy + height) % height][(x + dx + width) % width]) neighbours++;
                    }
                }
                next[y][x] = neighbours == 3 || neighbours == 2 && cells[y][x];
            }
        }
        return next;
    }

    @Sizes(48)
    public static Operation gameOfLife(int side) {
        boolean[][] start = new boolean[side][side];
        for (int cell : Inputs.ints(side * side / 2, side * side)) start[cell / side][cell % side] = true;
        return () -> {
            boolean[][] cells = start;
            for (int generation = 0; generation < 5; generation++) cells = nextGeneration(cells);
            return Arrays.deepHashCode(cells);
        };
    }

    static final class Trie {
        final Map<Character, Trie> children = new TreeMap<>();
        boolean isWord;

        void add(String word) {
            Trie node = this;
            for (char letter : word.toCharArray()) node = node.children.computeIfAbsent(letter, unused -> new Trie());
            node.isWord = true;
        }

        void complete(String prefix, List<String> found) {
            if (isWord) found.add(prefix);
            children.forEach((letter, child) -> child.complete(prefix + letter, found));
        }
    }

    @Sizes(500)
    public static Operation completeWords(int count) {
        List<String> words = Inputs.words(count);
        return () -> {
            var trie = new Trie();
            words.forEach(trie::add);
            List<String> found = new ArrayList<>();
            trie.complete("", found);
            return found.hashCode();
        };
    }

    static final class BitWriter {
        private byte[] bytes = new byte[16];
        private int size, pending, pendingBits;

        void write(int value, int bits) {
            pending = pending << bits | value;
            for (pendingBits += bits; pendingBits >= 8; pendingBits -= 8) {
                if (size == bytes.length) bytes = Arrays.copyOf(bytes, 2 * size);
                bytes[size++] = (byte) (pending >>> pendingBits - 8);
            }
        }

        byte[] toBytes() { return Arrays.copyOf(bytes, size); }
    }

    @Sizes(2000)
    public static Operation compress(int words) {
        byte[] input = Inputs.text(words).getBytes();
        return () -> {
            var output = new BitWriter();
            int[] lastSeen = new int[4096];
            for (int at = 0; at < input.length - 2; ) {
                int slot = (input[at] * 1089 + input[at + 1] * 33 + input[at + 2]) & 4095, earlier = lastSeen[slot], length = 0;
                lastSeen[slot] = at;
                while (length < 15 && at + length < input.length && input[earlier + length] == input[at + length]) length++;
                if (length >= 3 && at > earlier && at - earlier < 4096) {
                    output.write(1 << 16 | (at - earlier) << 4 | length, 17);
                    at += length;
                } else {
                    output.write(input[at++] & 0xff, 9);
                }
            }
            return Arrays.hashCode(output.toBytes());
        };
    }

    record Point(double x, double y, double z) {
        Point minus(Point other) { return new Point(x - other.x, y - other.y, z - other.z); }
        Point times(double factor) { return new Point(x * factor, y * factor, z * factor); }
        double dot(Point other) { return x * other.x + y * other.y + z * other.z; }
        Point unit() { return times(1 / Math.sqrt(dot(this))); }
    }

    record Hit(double distance, Point normal) {}

    record Sphere(Point centre, double radius) {
        Optional<Hit> hit(Point direction) {
            double along = centre.dot(direction), square = radius * radius - centre.dot(centre) + along * along;
            if (square < 0) return Optional.empty();
            double distance = along - Math.sqrt(square);
            return Optional.of(new Hit(distance, direction.times(distance).minus(centre).unit()));
        }
    }

    @Sizes(64)
    public static Operation castRays(int side) {
        List<Sphere> scene = new ArrayList<>();
        for (int i = 0; i < 8; i++) scene.add(new Sphere(new Point(i - 3.5, i % 3 - 1, 7 + i % 4), 0.9));
        Point light = new Point(1, 1, -2).unit();
        return () -> {
            long brightness = 0;
            for (int pixel = 0; pixel < side * side; pixel++) {
                Point direction = new Point(pixel % side - side / 2.0, pixel / side - side / 2.0, side).unit();
                Hit nearest = null;
                for (Sphere sphere : scene) {
                    Optional<Hit> hit = sphere.hit(direction);
                    if (hit.isPresent() && (nearest == null || hit.get().distance() < nearest.distance())) nearest = hit.get();
                }
                if (nearest != null) brightness += Math.round(255 * Math.max(0, nearest.normal().dot(light)));
            }
            return brightness;
        };
    }

    enum Topic { ORDER, PAYMENT, SHIPMENT, REFUND }

    record Message(Topic topic, String customer, int amount) {}

    static final class Bus {
        private final Map<Topic, List<Consumer<Message>>> listeners = new EnumMap<>(Topic.class);

        void subscribe(Topic topic, Consumer<Message> listener) {
            listeners.computeIfAbsent(topic, unused -> new ArrayList<>()).add(listener);
        }

        void publish(Message message) {
            for (var listener : listeners.getOrDefault(message.topic(), List.of())) listener.accept(message);
        }
    }

    @Sizes(1000)
    public static Operation publishEvents(int count) {
        List<String> customers = Inputs.words(64);
        int[] amounts = Inputs.ints(count, 500);
        return () -> {
            var bus = new Bus();
            Map<String, Long> spent = new HashMap<>();
            Set<String> served = new HashSet<>();
            long[] refunds = {0};
            bus.subscribe(Topic.ORDER, order -> bus.publish(
                    new Message(order.amount() < 50 ? Topic.REFUND : Topic.PAYMENT, order.customer(), order.amount())));
            bus.subscribe(Topic.PAYMENT, payment -> spent.merge(payment.customer(), (long) payment.amount(), Long::sum));
            bus.subscribe(Topic.PAYMENT, payment -> bus.publish(new Message(Topic.SHIPMENT, payment.customer(), 0)));
            bus.subscribe(Topic.SHIPMENT, shipment -> served.add(shipment.customer()));
            bus.subscribe(Topic.REFUND, refund -> refunds[0] += refund.amount());
            for (int amount : amounts) bus.publish(new Message(Topic.ORDER, customers.get(amount % 64), amount));
            return spent.hashCode() + served.size() + refunds[0];
        };
    }

    @Sizes(200)
    public static Operation dueDates(int count) {
        int[] offsets = Inputs.ints(count, 3000);
        LocalDate opening = LocalDate.of(2015, Month.MARCH, 1);
        return () -> {
            long total = 0;
            for (int offset : offsets) {
                LocalDate invoiced = opening.plusDays(offset), due = invoiced.plusMonths(1);
                while (due.getDayOfWeek() == DayOfWeek.SATURDAY || due.getDayOfWeek() == DayOfWeek.SUNDAY) due = due.plusDays(1);
                total += ChronoUnit.DAYS.between(invoiced, due) + due.toString().hashCode();
            }
            return total;
        };
    }

    @Sizes(2000)
    public static Operation knapsack(int capacity) {
        int[] weights = Inputs.ints(60, 200);
        return () -> {
            int[] best = new int[capacity + 1];
            for (int item = 0; item < weights.length; item++) {
                int weight = weights[item] + 1, worth = weight * 3 + item % 17;
                for (int room = capacity; room >= weight; room--) best[room] = Math.max(best[room], best[room - weight] + worth);
            }
            return best[capacity];
        };
    }

    static final class Picture {
        final int width, height;
        private final int[] pixels;

        Picture(int width, int height, int[] pixels) {
            this.width = width;
            this.height = height;
            this.pixels = pixels;
        }

        int at(int x, int y) {
            return pixels[Math.min(Math.max(y, 0), height - 1) * width + Math.min(Math.max(x, 0), width - 1)];
        }

        Picture convolve(float[][] kernel) {
            int[] result = new int[pixels.length];
            for (int y = 0; y < height; y++) {
                for (int x = 0; x < width; x++) {
                    float red = 0, green = 0, blue = 0;
                    for (int row = 0; row < kernel.length; row++) {
                        for (int column = 0; column < kernel[row].length; column++) {
                            int pixel = at(x + column - 1, y + row - 1);
                            red += (pixel >> 16 & 0xff) * kernel[row][column];
                            green += (pixel >> 8 & 0xff) * kernel[row][column];
                            blue += (pixel & 0xff) * kernel[row][column];
                        }
                    }
                    result[y * width + x] = (int) red << 16 | (int) green << 8 | (int) blue;
                }
            }
            return new Picture(width, height, result);
        }
    }

    @Sizes(64)
    public static Operation blur(int side) {
        var picture = new Picture(side, side, Inputs.ints(side * side, 1 << 24));
        float[][] kernel = {{0.0625f, 0.125f, 0.0625f}, {0.125f, 0.25f, 0.125f}, {0.0625f, 0.125f, 0.0625f}};
        return () -> Arrays.hashCode(picture.convolve(kernel).pixels);
    }
}
