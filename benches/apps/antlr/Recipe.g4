grammar Recipe;

book: (recipe | unit)* EOF;
unit: 'unit' NAME '=' expression ';';
recipe: 'recipe' NAME '(' (parameter (',' parameter)*)? ')' block;
parameter: NAME (':' type)? ('=' expression)?;
type: NAME ('<' type (',' type)* '>')? | type '[' ']';
block: '{' step* '}';
step
    : block # Group
    | 'let' NAME '=' expression ';' # Let
    | 'if' expression block ('else' step)? # If
    | 'until' expression block # Until
    | 'for' NAME 'in' expression block # For
    | 'serve' expression? ';' # Serve
    | expression ';' # Do
    ;
expression
    : expression '.' NAME # Member
    | expression '(' (expression (',' expression)*)? ')' # Call
    | expression '[' expression ']' # Index
    | ('-' | '!') expression # Unary
    | expression ('*' | '/' | '%') expression # Product
    | expression ('+' | '-') expression # Sum
    | expression ('<' | '<=' | '==' | '!=' | '>=' | '>') expression # Comparison
    | expression ('and' | 'or') expression # Logic
    | <assoc = right> expression '?' expression ':' expression # Choice
    | NUMBER NAME? # Amount
    | (TEXT | NAME | '(' expression ')') # Atom
    ;

NAME: [a-zA-Z_] [a-zA-Z_0-9]*;
NUMBER: [0-9]+ ('.' [0-9]+)?;
TEXT: '"' ('\\' . | ~["\\])* '"';
COMMENT: '#' ~[\r\n]* -> skip;
SPACE: [ \t\r\n]+ -> skip;
