import { Group, Title } from '@mantine/core';
import type { Icon } from '@tabler/icons-react';
import { useId, type CSSProperties, type ReactNode } from 'react';
import { Hint } from './Hint.tsx';
import classes from './Section.module.css';

interface SectionProps {
  title: string;
  icon?: Icon;
  description?: ReactNode;
  /** Controls at the right of the title. */
  actions?: ReactNode;
  /** No padding, for a table or list that reaches the edges. */
  flush?: boolean;
  style?: CSSProperties;
  children: ReactNode;
}

/** A titled card that stacks its children. It is a region named by its title. */
export function Section({
  title,
  icon: TitleIcon,
  description,
  actions,
  flush,
  style,
  children,
}: SectionProps): ReactNode {
  const id = useId();
  return (
    <section aria-labelledby={id} className={classes.section} style={style}>
      <div className={classes.header}>
        {TitleIcon && <TitleIcon size={18} />}
        <div style={{ minWidth: 0 }}>
          <Title id={id} order={2} fz="md" style={{ overflowWrap: 'anywhere' }}>
            {title}
          </Title>
          {description && <Hint>{description}</Hint>}
        </div>
        <Group gap={6} wrap="nowrap" ml="auto" flex="none">
          {actions}
        </Group>
      </div>
      <div className={classes.body} data-flush={flush}>
        {children}
      </div>
    </section>
  );
}
