// Dense, sparse, string and enum switches, with keys at the ends of int.
// options: -Xbatch
public class Switches implements Check.Step {
    enum Colour { RED, GREEN, BLUE }

    static final int[] KEYS = {Integer.MIN_VALUE, Integer.MIN_VALUE + 1, Integer.MIN_VALUE + 3, -1000, -3, -2, -1, 0, 1,
        2, 3, 4, 1000, 65536, Integer.MAX_VALUE - 3, Integer.MAX_VALUE - 1, Integer.MAX_VALUE};
    // "Aa", "BB" and "C#" share a hash code.
    static final String[] WORDS = {"Aa", "BB", "C#", "", "other"};

    static int apply(int form, int key) {
        int result = 0;
        switch (form) {
            case 0:
                switch (key) {
                    case -2: result += 1;
                    case -1: result += 2; break;
                    case 1: result += 4;
                    default: result += 8;
                    case 2: case 3: result += 16;
                }
                return result;
            case 1: return switch (key) {
                case Integer.MIN_VALUE -> 1; case -1000 -> 2; case 0 -> 3; case 65536 -> 4; case Integer.MAX_VALUE -> 5;
                default -> 6;
            };
            case 2: return switch (key) {
                case Integer.MAX_VALUE - 2 -> 1; case Integer.MAX_VALUE - 1 -> 2; case Integer.MAX_VALUE -> 3;
                default -> 4;
            };
            case 3: return switch (key) {
                case Integer.MIN_VALUE -> 1; case Integer.MIN_VALUE + 1 -> 2; case Integer.MIN_VALUE + 2 -> 3;
                default -> 4;
            };
            case 4: switch (key) { default: return key; }
            case 5: return switch (WORDS[Math.floorMod(key, WORDS.length)]) {
                case "Aa" -> 1; case "BB" -> 2; case "" -> 3;
                default -> 4;
            };
            case 6: return switch (Colour.values()[Math.floorMod(key, 3)]) { case RED -> 1; case GREEN, BLUE -> 2; };
            default:
                outer:
                for (int i = 0; i < 6; i++) {
                    switch (key + i & 7) {
                        case 0: continue;
                        case 1: break outer;
                        case 2: result *= 3; break;
                        case 5: return -result;
                    }
                    result += i;
                }
                return result;
        }
    }

    public long run(int form) {
        long digest = 0;
        for (int key : KEYS) digest = Check.mix(digest, apply(form, key));
        return digest;
    }

    public static void main(String[] arguments) throws Throwable {
        Check.rounds(3000, "table lookup highest lowest empty string enum loop".split(" "), new Switches());
    }
}
