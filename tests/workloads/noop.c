/* Ignores its arguments and succeeds. */
int main(void)
{
	return 0;
}
