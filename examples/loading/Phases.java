// The program that docs/linking.md follows through loading, verification, resolution and initialisation.
public class Phases {
    static class Animal {
        static { System.out.println("Animal is initialised"); }
    }

    static class Dog extends Animal {
        static int count;
    }

    static class Cat {}

    static Animal adopt() {
        return new Dog();
    }

    public static void main(String[] arguments) {
        System.out.println("main has started");
        adopt();
        Dog.count++;
        if (arguments.length > 0) new Cat();
    }
}
