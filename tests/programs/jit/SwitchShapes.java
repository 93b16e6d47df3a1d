// Switches of each shape, first with skewed keys and then with every key near a case or an end of the range.
// options: -Xbatch
import java.util.function.IntUnaryOperator;

public class SwitchShapes {
    static int small(int key) {
        return switch (key) { case -1 -> 5; case 0, 1, 2 -> 7; case 4 -> 11; default -> key; };
    }

    static int dense(int key) {
        return switch (key) {
            case -3 -> 2; case -2 -> 3; case -1, 9 -> 5; case 0 -> 7; case 1 -> 11; case 2, 3 -> 13; case 5 -> 17;
            case 6 -> 19; case 7 -> 23; case 8 -> 29; case 10 -> 31; case 11 -> 37; case 14 -> 41; case 15 -> 43;
            default -> key;
        };
    }

    static int sparse(int key) {
        return switch (key) {
            case Integer.MIN_VALUE -> 2; case Integer.MIN_VALUE + 1 -> 3; case -20, 20 -> 5; case 0 -> 7; case 7 -> 11;
            case Integer.MAX_VALUE -> 13;
            default -> key;
        };
    }

    static void check(String name, IntUnaryOperator operator) {
        long hash = 0;
        for (int i = 0; i < Check.HOT; i++) {
            int near = i % 47 - 23, key = i % 2 == 0 ? 7 : i % 5 == 0 ? Integer.MIN_VALUE + near : near;
            hash = hash * 31 + operator.applyAsInt(key);
        }
        Check.show(name, hash);
    }

    public static void main(String[] args) {
        check("small", SwitchShapes::small);
        check("dense", SwitchShapes::dense);
        check("sparse", SwitchShapes::sparse);
    }
}
