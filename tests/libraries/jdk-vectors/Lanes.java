import java.util.Arrays;
import java.util.Random;
import jdk.incubator.vector.*;

public class Lanes {
    static final VectorSpecies<Integer> INTS = IntVector.SPECIES_256;
    static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_256;

    static long step(int[] numbers, int at) {
        VectorMask<Integer> inRange = INTS.indexInRange(at, numbers.length);
        IntVector ints = IntVector.fromArray(INTS, numbers, at, inRange);
        IntVector mixed = ints.lanewise(VectorOperators.ROL, 5).blend(ints.neg(), ints.lt(0))
                .rearrange(VectorShuffle.iota(INTS, 3, 1, true));
        FloatVector floats = (FloatVector) mixed.convert(VectorOperators.I2F, 0);
        float largest = floats.fma(floats, FloatVector.broadcast(FLOATS, 2)).sqrt().reduceLanes(VectorOperators.MAX);
        ByteVector bytes = mixed.reinterpretAsBytes();
        mixed.intoArray(numbers, at, inRange);
        return (long) largest + bytes.reduceLanes(VectorOperators.XOR) + bytes.lt((byte) 0).trueCount();
    }

    public static void main(String[] arguments) {
        int[] numbers = new Random(1).ints(1003).toArray();
        long digest = 0;
        for (int round = 0; round < 300; round++) {
            for (int at = 0; at < numbers.length; at += INTS.length()) digest = digest * 31 + step(numbers, at);
        }
        System.out.println(digest + " " + Arrays.hashCode(numbers));
        var preferred = DoubleVector.SPECIES_PREFERRED;
        System.out.println(Math.round(DoubleVector.broadcast(preferred, 1).lanewise(VectorOperators.EXP).lane(0) * 1e9));
        System.out.println(LongVector.broadcast(LongVector.SPECIES_MAX, 2).reduceLanes(VectorOperators.ADD)
                / LongVector.SPECIES_MAX.length());
    }
}
