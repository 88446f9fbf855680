// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <locale.h>

#include "cli/top_view.h"

#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE 27
#define KEYS "f functions  p processes  c vCPUs  v VMs  s self/total  Enter callers  q quit"

int top_screen_open(struct error *err)
{
	setlocale(LC_CTYPE, "");
	if (!newterm(NULL, stdout, stdin))
		return fail(err, ENOTTY,
			    "the terminal '%s' is unknown here; set TERM, or use --stdio",
			    getenv("TERM") ?: "");
	raw(); /* Ctrl-Z would stop the reading of samples but not the sampling */
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(50);
	refresh();
	return 0;
}

void top_screen_close(void)
{
	endwin();
}

/* A line that is too long runs into the next row, which is why rows are drawn from the top. */
static void put_line(int row, const char *text, attr_t look)
{
	mvaddstr(row, 0, text);
	if (getcury(stdscr) > row) {
		move(row + 1, 0);
		clrtobot();
	}
	mvchgat(row, 0, -1, look, 0, NULL);
}

/* Returns the row after the last that it drew. */
static int put_summary(const struct top_view *top)
{
	g_auto(GStrv) lines = g_strsplit(top->summary ?: "Sampling...\n", "\n", 0);
	int room = top->view->grouping == GROUP_VCPU ? LINES * 2 / 3 : LINES * 2 / 5, row = 0;

	for (; lines[row] && lines[row + 1] && row < room; row++)
		put_line(row, row == room - 1 && lines[row + 2] ? "..." : lines[row],
			 row ? A_NORMAL : A_BOLD);
	return row + 1;
}

static void put_table(const struct top_view *top, int row, int end)
{
	bool has_cursor = top->view == views && !top->opened;
	int room = MAX(end - row - 1, 1), cursor = has_cursor ? top_view_cursor(top) : 0;
	int skipped = MAX(cursor - room + 1, 0);
	g_autofree char *text = top_view_table(top, skipped + room);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (int i = 0; lines[i] && *lines[i] && row < end; i++)
		if (!i || i > skipped)
			put_line(row++, lines[i],
				 !i			       ? A_BOLD :
				 has_cursor && i - 1 == cursor ? A_REVERSE :
								 A_NORMAL);
}

void top_screen_draw(const struct top_view *top)
{
	erase();
	put_table(top, put_summary(top), LINES - 1 - !!top->note);
	if (top->note)
		put_line(LINES - 2, top->note, A_DIM);
	put_line(LINES - 1, top->opened ? "Enter back  q quit" : KEYS, A_REVERSE);
	refresh();
}

static void move_cursor(struct top_view *top, int by)
{
	const GArray *functions = top->costs[0];
	int to = top_view_cursor(top) + by;

	if (top->view == views && !top->opened && functions && functions->len)
		top->selected = cost_at(functions, CLAMP(to, 0, (int)functions->len - 1))->function;
}

static void take_key(struct top_view *top, int key)
{
	for (const struct view *view = views; view->name; view++) {
		if (key == view->key) {
			top->view = view;
			top->opened = false;
		}
	}
	if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
		move_cursor(top, key == KEY_NPAGE ? LINES / 2 : 1);
	if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
		move_cursor(top, key == KEY_PPAGE ? -LINES / 2 : -1);
	if (key == 's')
		top_view_sort(top, !top->by_total);
	if (key == '\n' || key == '\r' || key == KEY_ENTER) {
		move_cursor(top, 0);
		top->opened = !top->opened && top->view == views && top->selected;
	}
	if (key == ESCAPE || key == KEY_LEFT)
		top->opened = false;
	if (key == CONTROL('L'))
		clearok(stdscr, true);
}

bool top_screen_take_keys(struct top_view *top)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == 'q' || key == CONTROL('C'))
			return false;
		take_key(top, key);
		top_screen_draw(top);
	}
	return true;
}
