package v;

public class Dog {}
