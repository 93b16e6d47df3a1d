package w;

/** Its verification rests on what a dog extends, and on `legs` not being protected. */
public class Keeper extends v.Animal {
    @Override
    public String toString() {
        v.Animal pet = new v.Dog();
        return "legs: " + pet.legs();
    }
}
