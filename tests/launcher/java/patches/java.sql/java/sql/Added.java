package java.sql;

public class Added {}
