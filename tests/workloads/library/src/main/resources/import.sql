insert into author (name) select 'Author ' || x from system_range(0, 19);
insert into book (title, pages, author_name) select 'Book ' || x, 100 + x, 'Author ' || mod(x, 20) from system_range(1, 200);
