import java.util.stream.IntStream;

/** Has branches that run always, never, and only once their method has been compiled. */
public class Covered {
    interface Shape {
        default String name() { return "shape"; }
        static Shape none() { return null; }
    }

    record Square(int side) implements Shape {}

    static int grade(int score) {
        if (score < 0) throw new IllegalArgumentException();
        if (score == 2_999_999) return 1000;
        return switch (score % 4) {
            case 0 -> 1;
            case 1, 2 -> score % 2 == 0 && score > 10 ? 2 : 3;
            case 7 -> 4;
            default -> 0;
        };
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 3_000_000).map(Covered::grade).sum());
        try {
            System.out.println(new Square(2).name() + new Square(3));
            grade(-1);
            System.out.println("not reached");
        } catch (IllegalArgumentException expected) {
            System.out.println("refused");
        }
    }
}
