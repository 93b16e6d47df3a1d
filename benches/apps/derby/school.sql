connect 'jdbc:derby:memory:school;create=true';
create table digit (d int primary key);
insert into digit values 0, 1, 2, 3, 4, 5, 6, 7, 8, 9;
create view serial (n) as select a.d + 10 * b.d + 100 * c.d + 1000 * e.d from digit a, digit b, digit c, digit e;
create table pupil (id int primary key, name varchar(20) not null, form int not null);
create table course (id int primary key, title varchar(20) not null);
create table grade (pupil int references pupil, course int references course, points decimal(5, 1));
insert into pupil select n, 'pupil ' || trim(char(n)), mod(n * 7, 12) from serial where n < 800;
insert into course select n, 'course ' || trim(char(n)) from serial where n < 25;
insert into grade select mod(n * 31, 800), mod(n * 17 + n / 800, 25), mod(n * 7919, 1000) / 10.0 from serial;
create index by_points on grade (points);
select form, count(*), avg(points), max(points) from pupil join grade on id = pupil group by form order by form;
select title, count(distinct pupil) from course, grade where id = course and points > 90 group by title order by 1;
update grade set points = points + 2.5 where course in (select id from course where title like '%1%') and points < 50;
delete from grade where points < 5;
select name, total from pupil, (select pupil, sum(points) from grade group by pupil) as t (who, total)
    where id = who order by total desc, name fetch first 15 rows only;
select count(*) from pupil p where not exists (select 1 from grade where pupil = p.id and points > 95);
exit;
