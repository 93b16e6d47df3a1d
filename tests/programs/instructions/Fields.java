// Instance, static and volatile fields of every type; hiding, inheritance and cloning.
// options: -Xbatch
public class Fields implements Check.Step {
    static class Base implements Cloneable {
        byte b; long l; boolean z; Object o; short s; int hidden = 1;

        @Override public Base clone() throws CloneNotSupportedException { return (Base) super.clone(); }
    }

    static class Derived extends Base {
        char c; double d; volatile byte vb; float f; volatile long vl; volatile Object vo; int hidden = 2;
        volatile double vd;
    }

    interface Constants { long BIG = 1L << 40; String NAME = "name"; int[] TABLE = {3, 4}; }
    static class Statics implements Constants {
        static byte b; static char c; static short s; static boolean z; static float f; static double d;
        static volatile long l; static Object o;
    }
    static class MoreStatics extends Statics {}

    static long sum(Derived x) {
        return x.b + 3 * x.l + (x.z ? 5 : 0) + 7 * x.s + 11 * x.c + (long) (x.d + x.f + x.vd) + x.vb + x.vl
            + x.hidden * 13 + ((Base) x).hidden + (x.o == x.vo ? 17 : 0);
    }

    /** The two may be one object, so neither load can be reused. */
    static int aliased(Base first, Base second) {
        first.hidden = 5;
        second.hidden += 2;
        return first.hidden * 10 + second.hidden;
    }

    public long run(int form) throws CloneNotSupportedException {
        Derived x = new Derived();
        int value = -0x7F7F7F80 + form;
        switch (form) {
            case 0: return sum(x);
            case 1:
                x.b = x.vb = (byte) value; x.l = x.vl = (long) value << 17; x.z = true; x.s = (short) value;
                x.c = (char) value; x.d = x.vd = value / 7.0; x.f = value; x.o = x;
                Derived copy = (Derived) x.clone();
                return x.l++ + (x.vl += 3) + x.b-- + sum(x) * 3 + sum(copy) + (copy.o == x ? 1 : 0);
            case 2:
                MoreStatics.b = (byte) value; Statics.c = (char) value; Statics.s = (short) value; Statics.z = true;
                Statics.f = value; Statics.d = -value; Statics.l = Constants.BIG; Statics.o = x;
                return Statics.b + MoreStatics.c + Statics.s++ + (Statics.z ? 1 : 0) + (long) (Statics.f * Statics.d)
                    + ++Statics.l + MoreStatics.TABLE[1] + ((Base) Statics.o).hidden;
            default: return aliased(x, x) * 100 + aliased(x, new Base());
        }
    }

    public static void main(String[] arguments) throws Throwable {
        Check.rounds(Check.HOT, "zeroed instance static aliased".split(" "), new Fields());
        Check.show("interned", Constants.NAME == new String("name").intern(), "\0\uD800é".length());
    }
}
