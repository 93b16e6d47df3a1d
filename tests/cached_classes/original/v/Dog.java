package v;

public class Dog extends Animal {}
